package sim

import "robustmdp/internal/rng"

// A stream separates the random numbers of one purpose from all others of the same run.
type stream uint64

const (
	walkStream stream = iota + 1
	eventStream
	reportStream
)

// makeSalt identifies one draw of an occurrence.
func (o occurrence) makeSalt(purpose stream, draw int) uint64 {
	return rng.Key(uint64(purpose), uint64(o.index), uint64(o.number), uint64(draw))
}

// drawUniform returns a number in (0, 1) that depends only on a run's key and a salt. Runs
// with the same key therefore use common random numbers.
func drawUniform(key, salt uint64) float64 { return rng.Uniform(rng.Mix(rng.Mix(key) ^ salt)) }
