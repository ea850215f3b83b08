package ids

import (
	"math"
	"strings"
)

// Guard makes a label safe in a spreadsheet cell: one that would be taken for a
// formula, such as =1+1, gets an apostrophe in front.
func Guard(label string) string {
	if needsGuard(label) {
		return "'" + label
	}
	return label
}

// Unguard is the inverse of [Guard].
func Unguard(cell string) string {
	if cell != "" && cell[0] == '\'' && needsGuard(cell) {
		return cell[1:]
	}
	return cell
}

// needsGuard looks past apostrophes, so that '=1+1 has a guarded form of its own.
func needsGuard(label string) bool {
	label = strings.TrimLeft(label, "'")
	if label == "" {
		return false
	}
	if label[0] == '-' {
		return math.IsInf(numericValue(label), 1)
	}
	return strings.IndexByte("=+@\t\r", label[0]) >= 0 || label[0] == ' ' && needsGuard(strings.TrimSpace(label))
}
