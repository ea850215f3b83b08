package ids

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"robustmdp/internal/fault"
)

// Lookalikes finds, for each of some suspects, another id that it may be a slip for: one
// that is the same but for case or leading zeros, or one edit or swap away. Ids that differ
// only in their digits, as s12 and s13 do, are never that, nor are two ids of one or two characters.
//
// Two texts that are one edit apart are the same once each loses at most one character,
// so only the ids that share such a form are compared.
type Lookalikes struct {
	byForm  map[string][]string
	found   map[string]string
	numbers bool // all the suspects are
	form    []byte
}

// longestSlip is the most bytes in an id that is checked for edits.
const longestSlip = 200

// NewLookalikes prepares for the other ids.
func NewLookalikes(suspects []string) *Lookalikes {
	l := &Lookalikes{byForm: map[string][]string{}, found: map[string]string{}, numbers: true}
	for _, id := range suspects {
		l.numbers = l.numbers && integer(id) >= 0
		l.eachForm(id, func(form []byte) { l.byForm[string(form)] = append(l.byForm[string(form)], id) })
	}
	return l
}

func (l *Lookalikes) eachForm(id string, visit func([]byte)) {
	visit([]byte(SortKey(id)))
	if id = strings.ToLower(id); len(id) > longestSlip {
		return
	}
	visit(append(l.form[:0], id...))
	for i, r := range id {
		l.form = append(append(l.form[:0], id[:i]...), id[min(len(id), i+utf8.RuneLen(r)):]...)
		visit(l.form)
	}
}

// Compare holds another id against the suspects.
func (l *Lookalikes) Compare(other string) {
	if len(l.byForm) == 0 || l.numbers && integer(other) >= 0 {
		return
	}
	l.eachForm(other, func(form []byte) {
		for _, id := range l.byForm[string(form)] {
			if l.found[id] == "" && isNearSpelling(strings.ToLower(id), strings.ToLower(other)) {
				l.found[id] = other
			}
		}
	})
}

// minSpellingLength is the fewest characters, in the longer id, for which one edit suggests a typo.
// H and D are two codes.
const minSpellingLength = 3

func isNearSpelling(a, b string) bool {
	if SortKey(a) == SortKey(b) {
		return true
	}
	length := max(utf8.RuneCountInString(a), utf8.RuneCountInString(b))
	return length >= minSpellingLength && withoutDigits(a) != withoutDigits(b) && fault.Slips(a, b) == 1
}

// Of gives the first id that a suspect was found to look like, or "".
func (l *Lookalikes) Of(suspect string) string { return l.found[suspect] }

func withoutDigits(id string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, id)
}
