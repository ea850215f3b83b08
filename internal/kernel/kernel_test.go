package kernel

import "testing"

// runOnBothPaths runs a test or a benchmark with the portable kernels and, where they are enabled, with AVX2.
func runOnBothPaths[T interface {
	Run(string, func(T)) bool
	testing.TB
}](t T, body func(T)) {
	if useAVX2 {
		t.Run("avx2", body)
	}
	defer func(previous bool) { useAVX2 = previous }(useAVX2)
	useAVX2 = false
	t.Run("portable", body)
}
