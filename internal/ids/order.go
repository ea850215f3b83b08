package ids

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// NaturalOrder gives the indices of ids in the order that people expect: numbers
// by value, then labels with their digits by value, so that s2 precedes s10.
func NaturalOrder(ids []string) []int {
	type entry struct {
		value float64
		key   string
		index int
	}
	entries := make([]entry, len(ids))
	for i, id := range ids {
		entries[i] = entry{value: float64(integer(id)), index: i}
		if entries[i].value < 0 {
			entries[i].value, entries[i].key = numericValue(id), SortKey(id)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.value != b.value {
			return cmp.Compare(a.value, b.value)
		}
		if order := strings.Compare(a.key, b.key); order != 0 {
			return order
		}
		return strings.Compare(ids[a.index], ids[b.index])
	})
	order := make([]int, len(ids))
	for i := range entries {
		order[i] = entries[i].index
	}
	return order
}

// numericValue is +Inf for an id that is no number.
func numericValue(id string) float64 {
	if strings.Trim(id, "-.0123456789") == "" {
		if x, err := strconv.ParseFloat(id, 64); err == nil {
			return x
		}
	}
	return math.Inf(1)
}

// SortKey folds case and puts its length before each stretch of digits, so that
// keys in the order of their bytes are in natural order.
func SortKey(id string) string {
	id = strings.ToLower(id)
	key := make([]byte, 0, 64)
	for id != "" {
		digits := 0
		for digits < len(id) && id[digits]-'0' <= 9 {
			digits++
		}
		if digits == 0 {
			key, id = append(key, id[0]), id[1:]
			continue
		}
		number := strings.TrimLeft(id[:digits], "0")
		key, id = append(append(key, '0', byte(min(len(number), math.MaxUint8))), number...), id[digits:]
	}
	return string(key)
}

// integer reads an id that is written as a plain integer, or gives −1.
func integer(id string) int {
	if len(id) == 0 || len(id) > 9 || id[0] == '0' && len(id) > 1 {
		return -1
	}
	n := 0
	for i := range len(id) {
		digit := id[i] - '0'
		if digit > 9 {
			return -1
		}
		n = 10*n + int(digit)
	}
	return n
}
