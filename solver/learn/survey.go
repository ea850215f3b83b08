package learn

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
)

// A survey samples the pairs in rounds, with no episodes. At first each pair has
// one sample in a round; later the pairs that matter have more.
//
// If n samples of a pair estimate r + γ·v(next) with variance σ²/n, and the pair
// is taken d times on the way from all states, it adds about d²σ²/n to the
// variance of their values. For a fixed budget the sum is least with n ∝ d·σ,
// which is Neyman's allocation. Both d and σ come from the counts so far.
type survey struct {
	rate, credit []float64 // by pair: samples in a round, and those still due
	state, pair  int       // where the round has got to
}

const (
	// evenShare of the samples stays spread evenly, in case the counts have
	// missed a rare move.
	evenShare = 0.2
	// leastPilot samples of each pair are needed before σ is worth estimating.
	leastPilot = 30
)

func newSurvey(pairs int) *survey {
	return &survey{rate: slices.Repeat([]float64{1}, pairs), credit: make([]float64, pairs), pair: pairs - 1}
}

// sample takes the survey's next steps.
func (l *learner) sample(steps int) error {
	s := l.survey
	for range steps {
		for s.credit[s.pair] < 1 {
			if s.pair++; s.pair == len(s.rate) {
				s.state, s.pair = 0, 0
			}
			for s.pair >= int(l.first[s.state+1]) {
				s.state++
			}
			s.credit[s.pair] += s.rate[s.pair]
		}
		s.credit[s.pair]--
		l.cells[s.pair].visits++
		action := s.pair - int(l.first[s.state])
		if next, _ := l.counts.Step(s.state, action, l.world); uint(next) >= uint(len(l.first)-1) {
			return strayed(s.state, action, next)
		}
	}
	return nil
}

// reallocate sets the rates from the counts. Where these do not yet make a model
// that can be solved, the rates stay as they are, which is always safe.
func (l *learner) reallocate(ctx context.Context) {
	if l.steps < leastPilot*len(l.cells) {
		return
	}
	m, _ := l.counts.model(l.discount)
	policy, values, err := solveClosely(ctx, m, 1)
	occupancy := make([]float64, m.NumStates())
	if err != nil || m.Chain(0, mdp.Plan{Policy: policy}).Occupancy(ctx, m.Initial, occupancy) != nil {
		return
	}
	weights := make([]float64, len(l.cells))
	for s, best := range policy {
		for pair, end := m.Pairs(s); pair < end; pair++ {
			taken := m.Initial[s]
			if pair == int(best) {
				taken = occupancy[s]
			}
			weights[pair] = taken * l.counts.pairs[pair].deviation(l.discount, values)
		}
	}
	if mean := floats.Sum(weights) / float64(len(weights)); mean > 0 && finite(mean) {
		for pair, weight := range weights {
			l.survey.rate[pair] = evenShare + (1-evenShare)*weight/mean
		}
	}
}

// deviation estimates σ, taking the reward to be independent of the next state.
func (t *tally) deviation(discount float64, values []float64) float64 {
	visits, mean, square := floats.Sum(t.times), 0.0, 0.0
	for i, next := range t.next {
		x := discount * (values[next] - values[t.next[0]])
		mean, square = mean+x*t.times[i]/visits, square+x*x*t.times[i]/visits
	}
	reward := t.reward / visits
	return math.Sqrt(max(0, square-mean*mean) + max(0, t.squares/visits-reward*reward))
}
