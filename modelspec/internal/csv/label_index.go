package csv

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A LabelIndex looks up known labels by the text of a cell. An exact match wins. Otherwise it ignores case,
// separators and leading zeros, and undoes what R and spreadsheets do to a label, if only one label then fits.
type LabelIndex struct {
	exact, normalized map[string]int
}

const ambiguousLabel = -1

// NewLabelIndex indexes labels by their position.
func NewLabelIndex(labels []string) LabelIndex {
	index := LabelIndex{exact: map[string]int{}, normalized: map[string]int{}}
	for i, label := range labels {
		index.exact[CanonicalID(label)] = i
		for _, spelling := range listSpellings(label) {
			key := NormalizeLabel(spelling)
			if earlier, found := index.normalized[key]; found && earlier != i {
				index.normalized[key] = ambiguousLabel
			} else {
				index.normalized[key] = i
			}
		}
	}
	return index
}

// Find returns the position of the label that text stands for, or −1.
func (x LabelIndex) Find(text string) int {
	text = CanonicalID(text)
	if i, found := x.exact[text]; found {
		return i
	}
	if i, found := x.normalized[NormalizeLabel(text)]; found && text != "" {
		return i
	}
	return -1
}

var (
	numericRange   = regexp.MustCompile(`^(\d{1,2})[-/](\d{1,2})$`)
	invalidInRName = regexp.MustCompile(`[^\pL\d._]`)
)

// listSpellings returns label, the name that R's make.names gives it (X65. for 65+), and the dates that a
// spreadsheet makes of a range (17-May or May-17 for 5-17).
func listSpellings(label string) []string {
	spellings := []string{label}
	if label != "" && !unicode.IsLetter([]rune(label)[0]) {
		spellings = append(spellings, "X"+invalidInRName.ReplaceAllString(label, "."))
	}
	if bounds := numericRange.FindStringSubmatch(label); bounds != nil {
		low, _ := strconv.Atoi(bounds[1])
		high, _ := strconv.Atoi(bounds[2])
		for _, pair := range [][2]int{{low, high}, {high, low}} {
			if month, other := pair[0], pair[1]; month >= 1 && month <= 12 {
				name := time.Month(month).String()[:3]
				spellings = append(spellings, fmt.Sprint(other, "-", name), fmt.Sprint(name, "-", other))
			}
		}
	}
	return spellings
}

// NormalizeLabel drops case, leading zeros and separators, but keeps one between two numbers, so that 1-11 and
// 11-1 stay distinct.
func NormalizeLabel(label string) string {
	isSeparator := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Pd, r) || strings.ContainsRune("._/:|,", r)
	}
	var key []byte
	for _, token := range strings.FieldsFunc(strings.ToLower(norm.NFKC.String(label)), isSeparator) {
		for len(token) > 1 && token[0] == '0' && allDigits(token[1:2]) {
			token = token[1:]
		}
		if len(key) > 0 && allDigits(string(key[len(key)-1:])) && allDigits(token[:1]) {
			key = append(key, '-')
		}
		key = append(key, token...)
	}
	return string(key)
}
