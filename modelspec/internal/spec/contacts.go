package spec

import (
	"context"
	"fmt"
	"math"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/matrix"
	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// The values of contact_rows: whose group a row of a matrix is.
const (
	participantRows = "participant"
	contactRows     = "contact"
)

// readMatrices reads one unnamed matrix, or a map of named ones.
func (e *epidemicSpec) readMatrices(ctx context.Context, v, orientation yamlfile.Value) {
	switch {
	case !v.Written() && orientation.Written():
		orientation.Fail("contact_rows is given, but there are no contacts", "add contacts, or remove contact_rows")
	case !v.Written():
	case !v.IsMap() || v.Has("file") || v.Has("rows"):
		e.readMatrix(ctx, "", v, orientation)
	default:
		for _, entry := range v.Limit(v.Entries(), maxSpecMatrices) {
			if !formula.IsName(entry.Key) {
				entry.Fail("a formula could not use the name "+fault.Quote(entry.Key), validNameRemedy)
			}
			e.readMatrix(ctx, entry.Key, entry, orientation)
		}
	}
}

func (e *epidemicSpec) readMatrix(ctx context.Context, name string, v, orientation yamlfile.Value) {
	groups, source := &e.model.Groups, v
	contacts := population.Matrix{Name: name, Axis: population.NoAxis}
	labels, shares := groups.Names, e.shares
	if v.IsMap() {
		fields := v.Fields("file", "rows", "axis", "contact_rows")
		if source = fields["file"]; fields["rows"].Written() {
			if source = fields["rows"]; fields["file"].Written() {
				source.Fail("the matrix has both file and rows", "keep one of them")
			}
		}
		if fields["contact_rows"].Written() {
			orientation = fields["contact_rows"]
		}
		if axis := fields["axis"]; axis.Written() {
			contacts.Axis = e.findAxis(axis, axis.Text())
		}
	}
	if contacts.Axis != population.NoAxis {
		labels = groups.Axes[contacts.Axis].Labels
		shares = make([]float64, len(labels))
		for group, own := range groups.Labels {
			shares[own[contacts.Axis]] += e.shares[group]
		}
	}
	if source.IsList() {
		contacts.Rows = readInlineMatrix(source, len(labels))
	} else if path := e.resolvePath(source); e.file.Err() == nil {
		contacts.Rows = e.readMatrixFile(ctx, path, labels)
	}
	switch {
	case e.firstError() != nil:
	case orientation.Written():
		if readChoice(orientation, participantRows, contactRows) == contactRows {
			contacts.Rows = transposeMatrix(contacts.Rows)
		}
	default:
		checkOrientation(source, contacts.Rows, shares)
	}
	groups.Matrices = append(groups.Matrices, contacts)
}

func readInlineMatrix(v yamlfile.Value, size int) (rows [][]population.Entry) {
	const remedy = "give it a row and a column for each group, in the groups' order"
	for _, row := range v.Items() {
		var rowEntries []population.Entry
		items := row.Items()
		for column, item := range items {
			if rate := item.NonNegative(); rate != 0 {
				rowEntries = append(rowEntries, population.Entry{Column: column, Value: rate})
			}
		}
		if rows = append(rows, rowEntries); row.IsList() && len(items) != size {
			row.Fail(fmt.Sprintf("this row of contacts has %d numbers, but there are %d groups", len(items), size),
				remedy)
		}
	}
	if len(rows) != size {
		v.Fail(fmt.Sprintf("contacts has %d rows, but there are %d groups", len(rows), size), remedy)
	}
	return rows
}

func (e *epidemicSpec) readMatrixFile(ctx context.Context, path string, labels []string) [][]population.Entry {
	// Fingerprints of stored sweeps hash dense rows, and were of at most this many groups.
	const maxDenseDigestSize = 32
	file, err := matrix.ReadContacts(ctx, e.fsys, path, labels)
	if !e.recordError(err) {
		return nil
	}
	rows := make([][]population.Entry, len(file.Rows))
	for i, row := range file.Rows {
		for _, entry := range row {
			rows[i] = append(rows[i], population.Entry(entry))
		}
		if len(labels) > maxDenseDigestSize {
			fmt.Fprintln(e.digest, row)
			continue
		}
		dense := make([]float64, len(labels))
		for _, entry := range row {
			dense[entry.Column] = entry.Value
		}
		fmt.Fprintln(e.digest, dense)
	}
	e.notes = append(e.notes, file.Notes...)
	return rows
}

func transposeMatrix(rows [][]population.Entry) [][]population.Entry {
	columns := make([][]population.Entry, len(rows))
	for i, row := range rows {
		for _, entry := range row {
			columns[entry.Column] = append(columns[entry.Column], population.Entry{Column: i, Value: entry.Value})
		}
	}
	return columns
}

// checkOrientation refuses a matrix whose transpose is at least twice as near to reciprocal.
func checkOrientation(at yamlfile.Value, rows [][]population.Entry, shares []float64) {
	const rounding = 1e-9
	written, transposed := measureImbalance(rows, shares), measureImbalance(transposeMatrix(rows), shares)
	if written > rounding && written >= 2*transposed {
		cause := fmt.Sprintf("the matrix of contacts looks transposed: the totals of contacts from one group to "+
			"another and back differ by %.0f%% as written, and by %.0f%% in its transpose", 100*written, 100*transposed)
		at.Fail(cause, "add contact_rows: contact if each row is the contacted group, "+
			"or contact_rows: participant if row i says whom one member of group i meets")
	}
}

// measureImbalance gives Σ|sᵢ·Mᵢⱼ − sⱼ·Mⱼᵢ| / Σ(sᵢ·Mᵢⱼ + sⱼ·Mⱼᵢ) over the pairs i < j of groups that are not empty.
func measureImbalance(rows [][]population.Entry, shares []float64) float64 {
	difference, total := 0.0, 0.0
	compareColumn := func(entry population.Entry, column int) int { return entry.Column - column }
	for i, row := range rows {
		for _, entry := range row {
			j := entry.Column
			if i == j || shares[i] == 0 || shares[j] == 0 {
				continue
			}
			outward := shares[i] * entry.Value
			total += outward
			if k, found := slices.BinarySearchFunc(rows[j], i, compareColumn); !found {
				difference += outward
			} else if i < j {
				difference += math.Abs(outward - shares[j]*rows[j][k].Value)
			}
		}
	}
	if total == 0 {
		return 0
	}
	return difference / total
}
