package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/view"
	"robustmdp/solver"
)

// rangeDecimals is where a range's values are rounded, so that 0:1:0.1 has 0.3
// and not 0.30000000000000004.
const rangeDecimals = 12

var errTooManyCells = fmt.Errorf("a sweep may have at most %s cells; take fewer values", view.FormatCount(solver.MaxCells))

// listFlag adds a flag that takes numbers from 0 to 1 and ranges of them, with
// commas between. It may be repeated. *target is sorted, with no repeats.
func listFlag(cmd *cobra.Command, target *[]float64, name, usage string) {
	cmd.Flags().Var(&checkedValue{kind: "list", set: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			values, err := parseRange(item)
			if err != nil {
				return err
			}
			if *target = append(*target, values...); len(*target) > solver.MaxCells {
				return errTooManyCells
			}
		}
		slices.Sort(*target)
		*target = slices.Compact(*target)
		return nil
	}}, name, usage)
}

// parseRange reads one number, or FROM:TO:STEP.
func parseRange(text string) ([]float64, error) {
	var parts []float64
	for part := range strings.SplitSeq(text, ":") {
		x, err := parseFraction(part)
		if err != nil {
			return nil, fmt.Errorf("%q is not a number from 0 to 1; write a list such as 0,0.5,1 or a range such as 0:1:0.1", part)
		}
		parts = append(parts, x)
	}
	if len(parts) == 1 {
		return parts, nil
	}
	if len(parts) != 3 || parts[0] > parts[1] || parts[2] == 0 {
		return nil, errors.New("a range is FROM:TO:STEP, rising by a step above 0, such as 0:1:0.1")
	}
	from, to, step := parts[0], parts[1], parts[2]
	switch {
	case (to-from)/step > solver.MaxCells || step < math.Pow10(-rangeDecimals):
		return nil, errTooManyCells
	case from < to && rounded(from+step) > to:
		return nil, errors.New("the step is longer than the range; the order is FROM:TO:STEP, such as 0:1:0.1")
	}
	values := []float64{from}
	for i := 1.0; rounded(from+i*step) <= to; i++ {
		values = append(values, rounded(from+i*step))
	}
	return values, nil
}

func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', rangeDecimals, 64), 64)
	return x
}
