//go:build !unix

package main

import (
	"math"
	"os"
)

// peakBytes is unknown here, which leaves its columns out.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
