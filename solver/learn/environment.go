package learn

import (
	"math/rand/v2"

	"robustmdp/solver/mdp"
	"robustmdp/solver/sim"
)

// An Environment is all that a learner sees of the world. States are numbered
// from 0, and so are the actions of each state.
type Environment interface {
	States() int

	// Actions counts a state's actions. A state with none ends the process.
	Actions(state int) int

	// Step samples what follows an action, in any state that it is asked about.
	// Rewards are maximised, so a cost is a negative one. If all its randomness
	// comes from rng, a seed repeats a run.
	Step(state, action int, rng *rand.Rand) (next int, reward float64)
}

// Simulate hides outcome w of a model behind an environment, which goroutines may share.
func Simulate(m *mdp.Model, w int) Environment {
	return &simulator{firstPair: m.FirstPair, sampler: sim.NewSampler(m, w)}
}

type simulator struct {
	firstPair []int32
	sampler   *sim.Sampler
}

func (s *simulator) States() int { return len(s.firstPair) - 1 }

func (s *simulator) Actions(state int) int { return int(s.firstPair[state+1] - s.firstPair[state]) }

func (s *simulator) Step(state, action int, rng *rand.Rand) (int, float64) {
	return s.sampler.Step(int(s.firstPair[state])+action, rng.Uint64())
}
