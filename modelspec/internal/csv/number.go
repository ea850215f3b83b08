package csv

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// noMark stands for the decimal mark of a file that uses both.
const noMark = 0

var (
	errNotNumber = errors.New("is not a number")
	errNotFinite = errors.New("is not finite")
	errAmbiguous = errors.New("is ambiguous: its mark could be for decimals or for thousands")
)

// parseNumber reads a finite number, correctly rounded. It takes either decimal
// mark, but a number that could be in thousands must have the file's own.
func parseNumber(text string, mark byte) (float64, error) {
	if x, ok := parseDecimal(text, mark); ok {
		return x, nil
	}
	if mark == '.' {
		if x, err := parseFloat(text); err == nil {
			return x, nil
		}
	}
	if text != "" && !visible(text[0]) {
		text = strings.Replace(text, "\u2212", "-", 1)
	}
	if above, below, fraction := strings.Cut(text, "/"); fraction && allDigits(unsigned(above)) && allDigits(below) {
		numerator, errAbove := parseFloat(above)
		denominator, errBelow := parseFloat(below)
		if denominator == 0 {
			return 0, errNotFinite
		}
		return numerator / denominator, cmp.Or(errAbove, errBelow)
	}
	exponent := ""
	if number, percent := strings.CutSuffix(text, "%"); percent {
		text, exponent = strings.TrimSpace(number), "e-2"
	}
	if couldBeThousands(text) && lastMark(text) != mark {
		return 0, errAmbiguous
	}
	return parseFloat(withPoint(text) + exponent)
}

func parseFloat(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsInf(x, 0) || math.IsNaN(x):
		return 0, errNotFinite
	case err != nil || strings.IndexByte(text, '_') >= 0:
		return 0, errNotNumber
	}
	return x, nil
}

// lastMark gives the last point or comma, or noMark.
func lastMark(text string) byte {
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] == '.' || text[i] == ',' {
			return text[i]
		}
	}
	return noMark
}

// couldBeThousands matches 1,234 and 12.345, but not 0.123 or 1234,567.
func couldBeThousands(text string) bool {
	text = unsigned(text)
	mark := len(text) - len(",000")
	return mark >= 1 && mark <= 3 && text[0] != '0' && (text[mark] == '.' || text[mark] == ',') &&
		allDigits(text[:mark]) && allDigits(text[mark+1:])
}

// grouped matches numbers whose separators of thousands cannot be anything else.
var grouped = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([-+]?[1-9]\d{0,2})(?:((?:,\d{3})+)(\.\d+)?|((?:\.\d{3})+)(,\d+)?|((?:[ '’\x{a0}\x{202f}]\d{3})+)([.,]\d+)?)$`)
})

// withPoint rewrites a number with a decimal point and no separator of thousands.
func withPoint(text string) string {
	if strings.Count(text, ",")+strings.Count(text, ".") > 1 || strings.ContainsAny(text, " '’\u00a0\u202f") {
		if parts := grouped().FindStringSubmatch(text); parts != nil {
			groups := strings.FieldsFunc(parts[2]+parts[4]+parts[6], func(r rune) bool { return r < '0' || r > '9' })
			text = parts[1] + strings.Join(groups, "") + parts[3] + parts[5] + parts[7]
		}
	}
	return strings.Replace(text, ",", ".", 1)
}

func unsigned(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

func parseTruth(text string) (bool, error) {
	return strconv.ParseBool(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), ".0"), ",0"))
}
