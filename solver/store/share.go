// Package store lets several processes, on one machine or many, share a sweep.
// Each solves its share of the cells and keeps them in a common folder, one
// file per cell. There are no locks: every file is written whole, and is right
// whoever wrote it.
package store

import (
	"errors"
	"strconv"
	"strings"

	"robustmdp/solver/risk"
)

// A Share is part K of N, counted from 1. The zero value is the whole.
type Share struct{ K, N int }

// ParseShare reads "K/N".
func ParseShare(text string) (Share, error) {
	part, whole, _ := strings.Cut(text, "/")
	k, errK := strconv.ParseInt(part, 10, 32)
	n, errN := strconv.ParseInt(whole, 10, 32)
	if errK != nil || errN != nil || k < 1 || k > n {
		return Share{}, errors.New("it must be K/N with K from 1 to N, such as 2/8")
	}
	return Share{int(k), int(n)}, nil
}

// Of gives the share's cells. They are neighbours, so they can prove each other.
func (s Share) Of(cells []risk.Criterion) []risk.Criterion {
	if s.N == 0 {
		return cells
	}
	end := func(k int) int { return (k*len(cells) + s.N - 1) / s.N }
	return cells[end(s.K-1):end(s.K)]
}
