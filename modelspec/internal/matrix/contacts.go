// Package matrix reads the files that describe a population's groups: the groups table and contact matrices.
package matrix

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
)

// MaxGroups limits the rows of a groups table, and so the size of a matrix.
const MaxGroups = 1000

// maxCells leaves room for labels, and for an error that names the shape of a matrix that is too large.
const maxCells = 2 * MaxGroups * MaxGroups

// Contacts is a sparse square matrix, with rows and columns in the order of the caller's labels.
type Contacts struct {
	Rows  [][]Entry // the non-zero entries, by rising Column
	Notes []string
}

// An Entry is a non-zero element of a row.
type Entry struct {
	Column int
	Value  float64
}

// ReadContacts reads a matrix with a row and a column for each of labels. Rows and columns are matched by the
// file's labels. If only one side has labels the other is in the same order, and if neither has, both are in the
// order of labels. Generated names, such as 0, 1, 2 or V1, V2, V3, count as no labels.
func ReadContacts(ctx context.Context, fsys fs.FS, path string, labels []string) (*Contacts, error) {
	grid, err := csv.ReadGrid(ctx, fsys, path, maxCells)
	if err != nil {
		return nil, err
	}
	p := &contactsParser{Grid: grid, path: path, labels: labels, index: csv.NewLabelIndex(labels)}
	p.moveLabelColumnFirst()
	header, body, err := p.splitHeader()
	if err != nil {
		return nil, err
	}
	columnOrder, err := p.matchLabels(header, "column")
	if err != nil {
		return nil, err
	}
	rowLabels, err := p.splitRowLabels(body)
	if err != nil {
		return nil, err
	}
	rowOrder, err := p.matchLabels(rowLabels, "row")
	if err != nil {
		return nil, err
	}
	if rowOrder == nil {
		rowOrder = columnOrder
	} else if columnOrder == nil {
		columnOrder = rowOrder
	}
	return p.parseEntries(body, rowOrder, columnOrder)
}

type contactsParser struct {
	*csv.Grid
	path   string
	labels []string
	index  csv.LabelIndex
	notes  []string
}

type labelCell struct {
	text string
	line int
}

func (p *contactsParser) isLabel(cell string) bool { return p.index.Find(cell) >= 0 }

// moveLabelColumnFirst rotates the rows of a matrix whose last column holds the row labels.
func (p *contactsParser) moveLabelColumnFirst() {
	for _, row := range p.Rows[max(0, len(p.Rows)-len(p.labels)):] {
		if last := row.Cells[len(row.Cells)-1]; csv.IsNumber(last) || !p.isLabel(last) {
			return
		}
	}
	for i, row := range p.Rows {
		if size := len(p.labels); len(row.Cells) == size+1 && row.Cells[0] != "" {
			p.Rows[i].Cells = slices.Concat(row.Cells[size:], row.Cells[:size])
		}
	}
}

// splitHeader skips title rows, and returns the column labels (nil if there is no header) and the rows of numbers.
func (p *contactsParser) splitHeader() (header []labelCell, body []csv.GridRow, err error) {
	size, rows := len(p.labels), p.Rows
	if len(rows) == 0 {
		return nil, nil, p.newError(0, "the file is empty", shapeRemedy)
	}
	// A title is narrower than the matrix, or has neither a label nor a number.
	minWidth := min(size, len(rows[len(rows)-1].Cells))
	start := max(0, slices.IndexFunc(rows, func(row csv.GridRow) bool {
		return len(row.Cells) >= minWidth &&
			(slices.ContainsFunc(row.Cells, p.isLabel) || slices.ContainsFunc(row.Cells, csv.IsNumber))
	}))
	if start > 0 && len(rows[start-1].Cells) >= max(2, size) && !p.isHeader(rows[start]) {
		start-- // a header of unknown labels
	}
	if rows = rows[start:]; start > 0 {
		p.notes = append(p.notes, fmt.Sprintf("%s: the text above line %d is not read", p.path, rows[0].Line))
	}
	first := rows[0]
	if body = rows; p.isHeader(first) || len(rows) == size+1 && isGenerated(lastCells(first, size)) {
		body = rows[1:]
		leading := first.Cells[:max(0, len(first.Cells)-size)]
		if len(first.Cells) < size || len(leading) > maxLabelColumns || lastCells(first, size)[0] == "" {
			return nil, nil, p.newHeaderError(first)
		}
		for _, text := range lastCells(first, size) {
			header = append(header, labelCell{text, first.Line})
		}
	}
	if len(body) != size {
		if _, err := p.matchLabels(header, "column"); err != nil {
			return nil, nil, err
		}
		return nil, nil, p.newShapeError(first.Line, fmt.Sprintf("the matrix has %d rows", len(body)))
	}
	return header, body, nil
}

// maxLabelColumns allows for an index before the labels.
const maxLabelColumns = 2

func lastCells(row csv.GridRow, count int) []string { return row.Cells[max(0, len(row.Cells)-count):] }

// isHeader reports whether a row has an empty corner cell, or ends in no number or in labels alone.
func (p *contactsParser) isHeader(row csv.GridRow) bool {
	cells := lastCells(row, len(p.labels))
	if len(row.Cells) > len(cells) && row.Cells[0] == "" || !slices.ContainsFunc(cells, csv.IsNumber) {
		return true
	}
	seen := map[int]bool{}
	for _, cell := range cells {
		seen[p.index.Find(cell)] = true
	}
	return !seen[-1] && len(seen) == len(cells)
}

// newHeaderError explains a header with too few or too many cells.
func (p *contactsParser) newHeaderError(header csv.GridRow) error {
	for i, label := range p.labels {
		isThisLabel := func(cell string) bool { return p.index.Find(cell) == i }
		if slices.ContainsFunc(header.Cells, p.isLabel) && !slices.ContainsFunc(header.Cells, isThisLabel) {
			cause := "the matrix has no column for the label " + fault.Quote(label)
			return p.newError(header.Line, cause, shapeRemedy)
		}
	}
	return p.newShapeError(header.Line, fmt.Sprintf("the header has %d cells", len(header.Cells)))
}

// splitRowLabels removes the cells before the numbers of each row, and returns the labels among them, if any.
func (p *contactsParser) splitRowLabels(body []csv.GridRow) (labels []labelCell, err error) {
	size, width := len(p.labels), 0
	for _, row := range body {
		width = max(width, len(row.Cells))
	}
	labelColumns := width - size
	var firstColumn []string
	for i, row := range body {
		if len(row.Cells) != width {
			cause := fmt.Sprintf("this row has %d cells, but another has %d", len(row.Cells), width)
			return nil, p.newError(row.Line, cause, "give every row a number for each group")
		}
		firstColumn = append(firstColumn, row.Cells[0])
		if labelColumns > 0 {
			labels = append(labels, labelCell{row.Cells[labelColumns-1], row.Line})
			body[i].Cells = row.Cells[labelColumns:]
		}
	}
	// A leading column that is neither labels nor an index is one column of numbers too many.
	isLabels := labelColumns == 1 && (p.isLabel(firstColumn[0]) || !csv.IsNumber(firstColumn[0]))
	isIndex := labelColumns > 0 && labelColumns <= maxLabelColumns && isGenerated(firstColumn)
	if labelColumns != 0 && !isLabels && !isIndex {
		return nil, p.newShapeError(body[0].Line, fmt.Sprintf("the matrix has %d columns", width))
	}
	return labels, nil
}

// generatedName matches what pandas, R, MATLAB and Julia call the rows and columns of a bare array.
var generatedName = regexp.MustCompile(`^(?i:v|x|var|col|column|row|\[,?)?(\d+)(?:\.0+|,?\])?$`)

func isGenerated(cells []string) bool {
	numbers := make([]string, len(cells))
	for i, cell := range cells {
		numbers[i] = generatedName.ReplaceAllString(cell, "$1")
	}
	return csv.IsSequence(numbers)
}

// matchLabels returns the index of each cell's label, or nil if the cells are generated names.
func (p *contactsParser) matchLabels(cells []labelCell, side string) (order []int, err error) {
	var texts []string
	for _, cell := range cells {
		order, texts = append(order, p.index.Find(cell.text)), append(texts, cell.text)
	}
	if slices.Contains(order, -1) && isGenerated(texts) {
		return nil, nil
	}
	var absent []string
	for i, label := range p.labels {
		if !slices.Contains(order, i) {
			absent = append(absent, label)
		}
	}
	for i, cell := range cells {
		problem := "is not one of the groups' labels"
		if order[i] >= 0 {
			if problem = "is repeated"; slices.Index(order, order[i]) == i {
				continue
			}
		}
		cause := fmt.Sprintf("the %s label %s %s, and the matrix has no %s for %s",
			side, fault.Quote(cell.text), problem, side, fault.Quote(absent[0]))
		return nil, p.newError(cell.line, cause, fault.Suggest(cell.text, absent))
	}
	return order, nil
}

// parseEntries reads the numbers. A nil order is the order of the labels.
func (p *contactsParser) parseEntries(body []csv.GridRow, rowOrder, columnOrder []int) (*Contacts, error) {
	contacts := &Contacts{Rows: make([][]Entry, len(body)), Notes: p.notes}
	for i, row := range body {
		var entries []Entry
		for j, cell := range row.Cells {
			if columnOrder != nil {
				j = columnOrder[j]
			}
			value, err := p.ParseNumber(cell)
			if err != nil || value < 0 {
				problem := "is negative"
				if err != nil {
					problem = err.Error()
				}
				cause := fmt.Sprintf("the contact rate %s in column %s %s",
					fault.Quote(cell), fault.Quote(p.labels[j]), problem)
				return nil, p.newError(row.Line, cause, "write a number of 0 or more, such as 0.25")
			}
			if value > 0 {
				entries = append(entries, Entry{Column: j, Value: value})
			}
		}
		slices.SortFunc(entries, func(a, b Entry) int { return a.Column - b.Column })
		if rowOrder != nil {
			i = rowOrder[i]
		}
		contacts.Rows[i] = entries
	}
	return contacts, nil
}

const shapeRemedy = "give the matrix one row and one column for each group, or for each label of its axis"

func (p *contactsParser) newShapeError(line int, shape string) error {
	return p.newError(line, fmt.Sprintf("%s, but there are %d groups", shape, len(p.labels)), shapeRemedy)
}

func (p *contactsParser) newError(line int, cause, remedy string) error {
	return &fault.Error{File: p.path, Line: line, Cause: cause, Remedy: remedy}
}
