package posterior_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
	"robustmdp/solver/posterior"
	"robustmdp/solver/sim"
)

type seen = posterior.Observation

func fit(t *testing.T, s posterior.Settings, observations ...seen) (*posterior.Posterior, error) {
	t.Helper()
	var log posterior.Log
	for _, o := range observations {
		if err := log.Add(o); err != nil {
			t.Fatal(err)
		}
	}
	s.Discount = 0.9
	return log.Fit(s)
}

func mustFit(t *testing.T, s posterior.Settings, observations ...seen) *posterior.Posterior {
	t.Helper()
	p, err := fit(t, s, observations...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func draw(t *testing.T, p *posterior.Posterior, set posterior.Set, n int, seed uint64, threads int) *mdp.Model {
	t.Helper()
	m, err := p.Draw(t.Context(), set, n, seed, threads)
	if err == nil {
		err = m.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// With two next states the posterior is Beta(a, b), whose moments are known.
func TestDrawsHaveTheMomentsOfTheirBeta(t *testing.T) {
	const draws = 20_000
	for _, c := range []struct{ stays, leaves, prior float64 }{
		{3, 1, 1}, {30, 70, 0}, {2, 0, 0.1}, {0, 0, 0.5}, {0.2, 0, 0.1}, {0, 0, 1e-300},
	} {
		p := mustFit(t, posterior.Settings{Prior: c.prior, Terminal: []string{"end"}},
			seen{From: "a", Action: "go", To: "a", Reward: 1, Count: c.stays},
			seen{From: "a", Action: "go", To: "end", Reward: 0, Count: c.leaves})
		stay := make([]float64, draws)
		for w, o := range draw(t, p, posterior.Training, draws, 1, 1).Outcomes {
			if stay[w] = o.Prob[0]; o.Reward[0] != stay[w] {
				t.Fatalf("%v: the reward %v does not follow the probability %v", c, o.Reward[0], stay[w])
			}
		}
		total := c.stays + c.leaves + 2*c.prior
		mean := (c.stays + c.prior) / total
		variance := mean * (1 - mean) / (total + 1)
		gotMean, gotVariance := stat.MeanVariance(stay, nil)
		if math.Abs(gotMean-mean) > 4*math.Sqrt(variance/draws) || math.Abs(gotVariance/variance-1) > 0.05 {
			t.Errorf("%v: mean %v and variance %v, want %v and %v", c, gotMean, gotVariance, mean, variance)
		}
		if got := p.Mean.Outcomes[0].Prob[0]; math.Abs(got-mean) > 1e-15 {
			t.Errorf("%v: the mean model has %v, want %v", c, got, mean)
		}
	}
}

// sample tries every pair of a true model the same number of times.
func sample(truth *mdp.Model, tries int, rng *rand.Rand) (observations []seen) {
	sampler := sim.NewSampler(truth, 0)
	for s, id := range truth.States.IDs {
		for pair, end := truth.Pairs(s); pair < end; pair++ {
			for range tries {
				next, reward := sampler.Step(pair, rng.Uint64())
				action := truth.Actions.IDs[truth.PairAction[pair]]
				observations = append(observations, seen{From: id, Action: action, To: truth.States.IDs[next], Reward: reward, Count: 1})
			}
		}
	}
	return observations
}

func TestThePosteriorClosesInOnTheTruth(t *testing.T) {
	truth, err := datasets.Generate("lockdown-6-1-1")
	if err != nil {
		t.Fatal(err)
	}
	truth.Discount = 0.9
	policy := truth.FirstActions()
	want, last := mdptest.Returns(truth, policy)[0], math.Inf(1)
	for _, tries := range []int{30, 1000, 30_000} {
		p := mustFit(t, posterior.Settings{Prior: posterior.DefaultPrior}, sample(truth, tries, mdptest.Seeded(1))...)
		mean, spread := stat.MeanStdDev(mdptest.Returns(draw(t, p, posterior.Training, 200, 1, 1), policy), nil)
		if math.Abs(mean-want) > 3*spread {
			t.Errorf("%d tries: the true return %v is outside %v ± 3 × %v", tries, want, mean, spread)
		}
		// Thirty times the data should leave about 1/√30 of the error.
		miss := math.Hypot(mean-want, spread)
		if miss > last/2.5 {
			t.Errorf("%d tries: the draws miss the true return by %v, and with fewer by %v", tries, miss, last)
		}
		last = miss
	}
	if last > 0.005*math.Abs(want) {
		t.Errorf("the draws still miss %v by %v", want, last)
	}
}

func TestDrawsDependOnTheDataAndTheSeedAlone(t *testing.T) {
	truth, err := datasets.Generate("lockdown-6-1-1")
	if err != nil {
		t.Fatal(err)
	}
	rng := mdptest.Seeded(1)
	observations := sample(truth, 50, rng)
	for i := range observations {
		observations[i].Reward += rng.NormFloat64()
	}
	p := mustFit(t, posterior.Settings{Prior: 1}, observations...)
	rng.Shuffle(len(observations), reflect.Swapper(observations))
	shuffled := mustFit(t, posterior.Settings{Prior: 1}, observations...)

	want := draw(t, p, posterior.Training, 5, 7, 1)
	if !reflect.DeepEqual(want, draw(t, shuffled, posterior.Training, 5, 7, 3)) {
		t.Error("the order of the rows or the threads changed the draws")
	}
	last := func(m *mdp.Model) []float64 { return m.Outcomes[4].Prob }
	if !slices.Equal(last(want), last(draw(t, p, posterior.Training, 9, 7, 1))) {
		t.Error("asking for more draws changed the first ones")
	}
	if slices.Equal(last(want), last(draw(t, p, posterior.Test, 5, 7, 1))) || slices.Equal(last(want), last(draw(t, p, posterior.Training, 5, 8, 1))) {
		t.Error("another set or seed repeats the draws")
	}
}

func TestRewardsAreTheMeanOfThoseObserved(t *testing.T) {
	p := mustFit(t, posterior.Settings{Sense: mdp.Minimize},
		seen{From: "a", Action: "x", To: "a", Reward: 100},
		seen{From: "a", Action: "x", To: "a", Reward: 1, Count: 3},
		seen{From: "a", Action: "x", To: "a", Reward: 5, Count: 1},
		seen{From: "a", Action: "y", To: "a", Reward: 0.1, Count: 3})
	if got := p.Mean.Outcomes[0].Reward; !slices.Equal(got, []float64{-2, -0.1}) || p.Varying != 1 {
		t.Errorf("rewards %v with %d varying, want the costs 2 and 0.1 with 1", got, p.Varying)
	}
}

func TestIDsThatJoinAlikeStayApart(t *testing.T) {
	p := mustFit(t, posterior.Settings{},
		seen{From: "1", Action: "11", To: "1", Count: 1},
		seen{From: "11", Action: "1", To: "1", Count: 1},
		seen{From: "1", Action: "1", To: "11", Count: 1})
	if p.Transitions != 3 {
		t.Errorf("%d transitions, want 3", p.Transitions)
	}
}

func TestWhatALogCannotTellIsAFault(t *testing.T) {
	loop := seen{From: "a", Action: "x", To: "a", Count: 1}
	for name, c := range map[string]struct {
		settings posterior.Settings
		more     []seen
		want     error
	}{
		"never left":      {more: []seen{{From: "a", Action: "x", To: "b", Reward: 1, Count: 1}}, want: posterior.ErrNeverLeft},
		"left after all":  {settings: posterior.Settings{Terminal: []string{"a"}}, want: mdp.ErrDeclared},
		"no prior":        {more: []seen{{From: "a", Action: "y", To: "a"}}, want: posterior.ErrUnseen},
		"listed two ways": {posterior.Settings{Prior: 1}, []seen{{From: "a", Action: "y", To: "a"}, {From: "a", Action: "y", To: "a", Reward: 1}}, posterior.ErrUnseen},
	} {
		if _, err := fit(t, c.settings, append(c.more, loop)...); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestCoverageNamesThinAndUntriedActions(t *testing.T) {
	p := mustFit(t, posterior.Settings{Prior: 1, Terminal: []string{"end"}},
		seen{From: "a", Action: "x", To: "b", Count: 10},
		seen{From: "a", Action: "y", To: "a", Count: 2},
		seen{From: "a", Action: "y", To: "end", Count: 1},
		seen{From: "b", Action: "x", To: "a"})
	want := posterior.Coverage{
		Thin:    []posterior.Shortfall{{"b", "x", 0, 1}, {"a", "y", 3, 2}},
		Untried: []posterior.Shortfall{{"b", "y", 0, 0}}, UntriedTotal: 1,
	}
	if got := p.Coverage(10); !reflect.DeepEqual(got, want) || p.Mean.NumPairs() != 3 {
		t.Errorf("got %+v over %d pairs, want %+v over 3", got, p.Mean.NumPairs(), want)
	}
}

func TestARepeatedTransitionTakesNoMemory(t *testing.T) {
	var log posterior.Log
	if n := testing.AllocsPerRun(1000, func() { _ = log.Add(seen{From: "a", Action: "x", To: "b", Count: 1}) }); n != 0 {
		t.Errorf("%v allocations a row", n)
	}
}
