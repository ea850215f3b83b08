package view

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/round"
)

// A Numeral is a number that is already formatted. It aligns like a number.
type Numeral string

// FormatNumber keeps six significant digits, and uses an exponent only for a tiny or a huge x.
func FormatNumber(x float64) string {
	if size := math.Abs(x); size >= 999999.5 && size < 1e12 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	if x == 0 {
		return "0" // not -0
	}
	return strconv.FormatFloat(x, 'g', 6, 64)
}

// FormatPercent formats a fraction to three significant digits.
func FormatPercent(fraction float64) string {
	if math.Abs(fraction) >= 1 {
		return FormatNumber(math.Round(100*fraction)) + "%"
	}
	return strconv.FormatFloat(100*fraction, 'g', 3, 64) + "%"
}

// formatTypedPercent keeps every digit that a user may have typed, and drops the rounding error of 1 − x.
func formatTypedPercent(x float64) string { return strconv.FormatFloat(100*x, 'g', 8, 64) + "%" }

// FormatCount separates the thousands of n.
func FormatCount(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Pluralize formats a count with its noun: "1 state", "1,200 states", "2 policies".
func Pluralize(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "cy"); ok {
		noun = stem + "cie"
	}
	return FormatCount(n) + " " + noun + "s"
}

// FormatList lists the first few labels, and counts the rest.
func FormatList(labels []string) string {
	const maxLabels = 12
	if len(labels) > maxLabels {
		return FormatList(labels[:maxLabels]) + " and " + FormatCount(len(labels)-maxLabels) + " more"
	}
	return EscapeLabel(strings.Join(labels, ", "))
}

// EscapeLabel puts a label on one line, with each control character as an escape such as \x1b.
func EscapeLabel(label string) string {
	var escaped strings.Builder
	for _, r := range label {
		if strconv.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			quoted := strconv.QuoteRune(r)
			escaped.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return escaped.String()
}

// Humanize turns an identifier into words.
func Humanize(name string) string { return strings.ReplaceAll(name, "_", " ") }

func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// joinSentences joins the sentences that are not empty.
func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(sentences), func(s string) bool { return s == "" }), " ")
}

// A formatter formats the numbers of one table or sentence alike.
type formatter func(float64) Numeral

// newAlignedFormatter formats numbers up to largest with equal decimals: six, or as many as show six to
// nine significant digits. A number below the last decimal gets an exponent, so only 0 looks like 0.
func newAlignedFormatter(largest float64) formatter {
	digits := 1
	if largest > 0 {
		digits += int(math.Floor(math.Log10(largest)))
	}
	decimals := max(0, 6-digits, min(6, 9-digits))
	return func(x float64) Numeral {
		switch {
		case x == 0 || digits < -3 || digits > 12:
			return Numeral(FormatNumber(x))
		case math.Abs(x) < math.Pow10(-decimals):
			return Numeral(strconv.FormatFloat(x, 'e', 1, 64))
		}
		return Numeral(strconv.FormatFloat(x, 'f', decimals, 64))
	}
}

func newRoundedFormatter(uncertainty float64) formatter {
	return func(x float64) Numeral { return Numeral(FormatRounded(x, uncertainty)) }
}

// countDecimals returns the decimals of x that an uncertainty supports, for one to four significant digits.
func countDecimals(x, uncertainty float64) int {
	const maxDigits, twoDigitsBelow = 4, 2 // an uncertainty that starts with 1 supports one more digit
	exponent := int(math.Floor(math.Log10(math.Abs(x))))
	if !(uncertainty > 0) || math.IsInf(uncertainty, 1) {
		return maxDigits - 1 - exponent
	}
	supported := int(math.Floor(math.Log10(uncertainty / twoDigitsBelow)))
	return -min(max(supported, exponent+1-maxDigits), exponent)
}

// isRoundable excludes 0 and the magnitudes that need an exponent.
func isRoundable(x float64) bool { return math.Abs(x) < 1e15 && math.Abs(x) > 1e-9 }

func roundToUncertainty(x, uncertainty float64) float64 {
	if !isRoundable(x) {
		return x
	}
	return round.Decimals(x, countDecimals(x, uncertainty))
}

// FormatRounded keeps the digits of x that an uncertainty supports, or four if there is none.
func FormatRounded(x, uncertainty float64) string {
	if !isRoundable(x) {
		return FormatNumber(x)
	}
	decimals := countDecimals(x, uncertainty)
	if x = round.Decimals(x, decimals); decimals <= 0 {
		return FormatCount(int(math.Round(x)))
	} else if !(uncertainty > 0) {
		decimals = -1 // no trailing zeros
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// FormatBrief keeps three significant digits.
func FormatBrief(x float64) Numeral {
	const digits = 3
	if isRoundable(x) {
		x = round.Decimals(x, digits-1-int(math.Floor(math.Log10(math.Abs(x)))))
	}
	return Numeral(FormatRounded(x, 0))
}

// formatError formats half a confidence interval to one or two digits.
func formatError(halfWidth float64) string {
	if math.IsNaN(halfWidth) {
		return "unknown"
	}
	return FormatRounded(halfWidth, halfWidth/2)
}

// selectTop returns the n items with the highest score, by falling score.
func selectTop[T any](items []T, n int, score func(T) float64) []T {
	var top []T
	for _, item := range items {
		index := len(top)
		for index > 0 && score(item) > score(top[index-1]) {
			index--
		}
		if index < n {
			top = slices.Insert(top[:min(len(top), n-1)], index, item)
		}
	}
	return top
}

// filterColumns returns the cells whose flag is set.
func filterColumns[T any](cells []T, isShown []bool) (shown []T) {
	for i, cell := range cells {
		if isShown[i] {
			shown = append(shown, cell)
		}
	}
	return shown
}

func joinClauses(clauses []string) string { return strings.Join(clauses, "; ") }

// formatExact is the formatter of numbers that have no error.
func formatExact(x float64) Numeral { return Numeral(FormatNumber(x)) }
