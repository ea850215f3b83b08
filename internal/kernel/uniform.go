package kernel

import "robustmdp/internal/rng"

// The multipliers of hashLane are the 32-bit primes of xxHash.
const (
	firstMultiplier  = 0x9e3779b1
	secondMultiplier = 0x85ebca77
)

// hashCounter returns the key that is XORed into every seed of a row.
func hashCounter(counter uint32) uint64 { return rng.Mix(uint64(counter) + 1) }

// hashLane reduces a seed XOR a row's key to the leading 32 bits of the lane's uniform.
// For a fixed half of x it is a bijection of the other half, so it is exactly uniform.
func hashLane(x uint64) uint32 {
	h := uint32(x) * firstMultiplier
	return ((h ^ h>>16) + uint32(x>>32)) * secondMultiplier
}

// extendUniform returns the uniform whose leading 32 bits are hashLane(x), with 20 further random bits.
func extendUniform(x uint64) float64 { return rng.Uniform(uint64(hashLane(x))<<32 | rng.Mix(x)>>32) }

// Uniforms sets out[i] to a uniform in (0, 1) with 32 random bits, a function of seeds[i] and salt alone.
// The seeds must be well mixed. Poisson inverts 1 minus the same uniform for the same seed and salt + row,
// so independent draws need different salts. Both paths give the same bits.
func Uniforms(out []float64, seeds []uint64, salt uint32) {
	seeds, key, done := seeds[:len(out)], hashCounter(salt), 0
	if useAVX2 {
		done = len(out) / Width * Width
		uniformsAVX2(out[:done], seeds, key)
	}
	uniformsPlain(out[done:], seeds[done:], key)
}

func uniformsPlain(out []float64, seeds []uint64, key uint64) {
	for i, seed := range seeds {
		out[i] = (float64(hashLane(seed^key)) + 0.5) * 0x1p-32
	}
}
