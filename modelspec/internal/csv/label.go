package csv

import (
	"strconv"
	"strings"

	"robustmdp/internal/ids"

	"golang.org/x/text/unicode/norm"
)

// CanonicalID undoes what a spreadsheet, R or NumPy does to an integer id: 1.0,
// 1e+00 and 1.000e+00 are all 1. Any other id stays as it is, 007 and 1E5 too,
// but for accents, which take their composed form.
func CanonicalID(id string) string { return canonicalID(norm.NFC.String(id), '.') }

func canonicalID(id string, mark byte) string {
	number := strings.TrimPrefix(id, "-")
	digits := 0
	for digits < len(number) && number[digits]-'0' <= 9 {
		digits++
	}
	if digits == 0 || digits == len(number) || digits > 1 && number[0] == '0' {
		return id
	}
	whole, rest := id[:len(id)-len(number)+digits], number[digits:]
	if rest[0] == '.' || rest[0] == ',' && mark == ',' {
		if len(rest) > 1 && strings.Trim(rest[1:], "0") == "" {
			if whole == "-0" {
				return "0"
			}
			return whole
		}
		rest = strings.TrimLeft(rest[1:], "0123456789")
	}
	if len(rest) > 2 && rest[0]|0x20 == 'e' && rest[1] == '+' {
		const exact = 1 << 53
		if x, err := parseNumber(id, mark); err == nil && x > -exact && x < exact && x == float64(int64(x)) {
			return strconv.FormatInt(int64(x), 10)
		}
	}
	return id
}

// Cell gives a label as a cell of comma-separated text: guarded, and quoted if
// it must be.
func Cell(label string) string {
	if label = ids.Guard(label); strings.ContainsAny(label, ",\"\r\n;\t") || strings.HasPrefix(label, "#") {
		return `"` + strings.ReplaceAll(label, `"`, `""`) + `"`
	}
	return label
}
