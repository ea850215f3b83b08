package csv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"robustmdp/internal/fault"
)

// Columns name what a file should hold. Names match whatever their case, spaces,
// dots, hyphens and underscores.
type Columns struct {
	Required, Optional []string

	// Others says that more columns are to be expected. Otherwise one is an
	// error if it looks like a slip for an absent column, and else is noted.
	Others bool

	// KnownIDs says that the caller checks each id against a model. A whole row that
	// starts with # can then pass as data: if it is a comment, that check fails.
	KnownIDs bool

	// Aliases gives, by the [Key] of another accepted name, the column that it stands for if that is absent.
	Aliases map[string]string
	// Synonyms gives the column that a name stands for in other programs. Where
	// that column is absent the name is an error, as a slip for it would be.
	Synonyms map[string]string
	// Short lists columns that other names may well start with, as step_cost does, and
	// Truths those of them for which only a column of truths is a slip, as dose is not for done.
	Short, Truths []string
	// Numbers says that unknown columns of numbers are wanted: see [Reader.Further].
	Numbers bool
}

// Key reduces a name to what counts when it is matched.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("._-#", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findIndexColumn blanks the name of the row numbers that R or pandas put first,
// and adds one where R's write.table leaves it out, or where they were moved to the end.
func (r *Reader) findIndexColumn() {
	if strings.HasSuffix(strings.TrimRight(r.headerText, "\r\n\""), string(r.separator)) {
		r.Header = append(r.Header, "")
		if cells := r.Sample(len(r.Header) - 1); len(cells) < 2 || !IsSequence(cells) {
			r.Header = r.Header[:len(r.Header)-1]
		}
	}
	if key := Key(r.Header[0]); key == "unnamed:0" || r.Header[0] == "...1" {
		r.Header[0] = ""
	}
	if !strings.HasPrefix(r.headerText, `"`) || !strings.HasPrefix(r.first.text, `"`) {
		return
	}
	s := r.splitter(r.first)
	if s.split() && s.filled() == len(r.Header)+1 && allDigits(s.cell(0)) && !strings.HasPrefix(r.headerText, `""`) {
		// Where every cell is quoted, the first being so shows nothing.
		if last := s.cells[len(s.cells)-1]; s.text[last.start-1] != '"' || !allDigits(s.cell(len(s.cells)-1)) {
			r.Header = slices.Insert(r.Header, 0, "")
		}
	}
}

func (r *Reader) matchColumns(columns Columns, known []string) error {
	var faults []*fault.Error
	r.columns = make(map[string]int, len(r.Header))
	spellings, ignored := map[string]bool{}, map[string]bool{}
	for i, name := range r.Header {
		if column := columns.Aliases[Key(name)]; column != "" && !isKnown(column, r.Header) {
			r.columns[Key(name)], name = i, column
		}
		key := Key(name)
		earlier, repeated := r.columns[key]
		bothKnown := slices.Contains(known, name) && slices.Contains(known, r.Header[earlier]) // parameters such as k and K
		switch {
		case name == "":
			if i > 0 && !columns.Others {
				r.Ignored = append(r.Ignored, fmt.Sprintf("column %d", i+1))
			}
			continue
		case spellings[name], repeated && isKnown(name, known) && !bothKnown:
			faults = append(faults, r.fault(r.HeaderLine, "there are two columns named "+fault.Quote(name), "keep one of them"))
		case !isKnown(name, known) && !columns.Others:
			r.Ignored, ignored[name] = append(r.Ignored, name), true
		}
		r.columns[key], spellings[name] = i, true
	}
	absent := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return r.Column(name) >= 0 })
	for _, name := range r.Ignored {
		if meant := meantColumn(name, absent, columns); meant != "" && (!slices.Contains(columns.Truths, meant) || r.sampled(r.Column(name), isTruth)) {
			faults = append(faults, r.fault(r.HeaderLine, fmt.Sprintf("unknown column %s (did you mean %s?)", fault.Quote(name), meant), "rename it or remove it"))
			absent = slices.DeleteFunc(absent, func(name string) bool { return name == meant })
		}
		// R and pandas add ".1" to the second of two columns with one name.
		if stem, ok := strings.CutSuffix(name, ".1"); ok && r.Column(stem) >= 0 && !ignored[stem] {
			faults = append(faults, r.fault(r.HeaderLine, fmt.Sprintf("column %s repeats %s", fault.Quote(name), fault.Quote(stem)), "keep one of them"))
		}
	}
	missing := slices.DeleteFunc(absent, func(name string) bool { return !slices.Contains(columns.Required, name) })
	if len(missing) > 0 {
		cause := fmt.Sprintf("the header %s has no column %s", fault.Quote(trim(r.headerText)), strings.Join(missing, ", "))
		faults = append(faults, r.fault(r.HeaderLine, cause, "the first row must name the columns"+listColumns(columns)))
	}
	var unread []string
	for _, name := range r.Ignored {
		if column := r.Column(name); columns.Numbers && column >= 0 && r.sampled(column, IsNumber) && !r.IsIndex(column) {
			r.Further = append(r.Further, name)
		} else {
			unread = append(unread, name)
		}
	}
	if unread != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("%s: columns not read: %s", r.path, fault.Quote(strings.Join(unread, ", "))))
	}
	return fault.Join(faults)
}

func isKnown(name string, known []string) bool {
	key := Key(name)
	return slices.ContainsFunc(known, func(k string) bool { return Key(k) == key })
}

// meantColumn gives the absent column for which name is a slip, a short form or a synonym.
func meantColumn(name string, absent []string, columns Columns) string {
	key := Key(name)
	if meant := columns.Synonyms[key]; slices.Contains(absent, meant) {
		return meant
	}
	for _, form := range []string{key, "id" + key, "id" + strings.TrimSuffix(key, "id")} {
		if meant := fault.Nearest(form, absent); meant != "" {
			return meant
		}
	}
	for _, column := range absent {
		if len(key) >= len("prob") && strings.HasPrefix(column, key) || strings.HasPrefix(key, column) && !slices.Contains(columns.Short, column) {
			return column
		}
	}
	return ""
}

func listColumns(columns Columns) string {
	if len(columns.Required) == 0 {
		return ""
	}
	text := ": " + strings.Join(columns.Required, ", ")
	if len(columns.Optional) > 0 {
		text += " (and may name " + strings.Join(columns.Optional, ", ") + ")"
	}
	return text
}

// Sample returns a column's cells in the first rows. They are valid until [Reader.Each] is called.
func (r *Reader) Sample(column int) (cells []string) {
	for s := r.splitter(r.first); s.more() && len(cells) < sampleRows; {
		isComment := s.text[s.at] == '#'
		s.split()
		if len(s.cells) >= len(r.Header) && s.filled() > 0 && !isComment &&
			(s.cell(column) != r.Header[column] || r.Header[column] == "") {
			cells = append(cells, s.cell(column))
		}
	}
	return cells
}

// sampled reports whether a column's first cells all satisfy predicate.
func (r *Reader) sampled(column int, predicate func(cell string) bool) bool {
	return !slices.ContainsFunc(r.Sample(column), func(cell string) bool { return !predicate(cell) })
}

func isTruth(cell string) bool {
	_, err := parseTruth(cell)
	return err == nil
}

// IsNumber reports whether a cell is a number under either decimal mark.
func IsNumber(cell string) bool {
	_, err := parseNumber(cell, noMark)
	return !errors.Is(err, errNotNumber) && !strings.EqualFold(cell, "nan")
}

// IsNumberOrBoolean reports whether a cell is one for [Row.NumberOrBoolean].
func IsNumberOrBoolean(cell string) bool {
	return IsNumber(cell) || strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// IsMissing reports whether a cell is empty, or holds a marker of a missing value.
func IsMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", ".", "-", "–", "—":
		return true
	}
	return false
}

var indexColumnKeys = []string{"index", "id", "row", "rowid", "rownames", "rownumber", "level0"}

// IsIndex reports whether a column numbers the rows: by its name, or as the first column if it counts them.
func (r *Reader) IsIndex(column int) bool {
	key := Key(r.Header[column])
	if slices.Contains(indexColumnKeys, key) || strings.HasPrefix(key, "unnamed:") {
		return true
	}
	return column == 0 && (key == "x" || IsSequence(r.Sample(column)))
}

// IsSequence reports whether cells count up by one from 0 or 1.
func IsSequence(cells []string) bool {
	first := 0
	for i, cell := range cells {
		n, err := strconv.Atoi(CanonicalID(cell))
		if i == 0 {
			first = n
		}
		if err != nil || first > 1 || n != first+i {
			return false
		}
	}
	return true
}
