// Package rng provides counter-based random numbers and the quantile functions that turn them into draws.
//
// Every random number is a hash of a run's key and a counter, and every draw is the quantile of one uniform.
// Runs with the same key therefore use common random numbers, whatever their states and order of evaluation.
package rng

// golden is 2⁶⁴ divided by the golden ratio, the increment of SplitMix64.
const golden = 0x9e3779b97f4a7c15

// Mix is the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Key hashes a sequence of numbers, such as a seed and a run index, to a well-mixed key.
func Key(numbers ...uint64) (key uint64) {
	for _, n := range numbers {
		key = Mix(key + (n+1)*golden)
	}
	return key
}

// Uniform maps the top 52 of the well-mixed bits to the open interval (0, 1).
func Uniform(bits uint64) float64 { return (float64(int64(bits>>12)) + 0.5) * 0x1p-52 }
