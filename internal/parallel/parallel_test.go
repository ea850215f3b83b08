package parallel

import (
	"fmt"
	"slices"
	"testing"
)

func TestRangesCoverEachIndexOnce(t *testing.T) {
	for _, threads := range []int{0, 1, 4} {
		for _, n := range []int{0, 1, blockSize, 5*blockSize + 1} {
			counts := make([]int, n)
			Ranges(threads, n, func(first, end int) {
				for i := first; i < end; i++ {
					counts[i]++
				}
			})
			if !slices.Equal(counts, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d threads miss or repeat some of %d indices", threads, n)
			}
		}
	}
}

func TestTryGivesTheLowestError(t *testing.T) {
	err := Try(4, 100, func(i int) error {
		if i >= 7 {
			return fmt.Errorf("%d", i)
		}
		return nil
	})
	if err == nil || err.Error() != "7" {
		t.Errorf("got %v, want 7", err)
	}
}
