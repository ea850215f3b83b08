package dp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"robustmdp/internal/mdptest"
	"robustmdp/solver/dp"
	"robustmdp/solver/mdp"
)

// cyclic draws a small undiscounted model, rich in free and mixed cycles.
func cyclic(rng *rand.Rand) *mdp.Model {
	states := make([]actions, 2+rng.IntN(4))
	rewards := mdptest.Pick(rng, []float64{0, 0, -1}, []float64{0, 0, 0, 1}, []float64{0, 0, -1, -2, 1}, []float64{-1, -1, 1})
	for s := range len(states) - min(rng.IntN(4), 1) { // the last state is often terminal
		for range 1 + rng.IntN(3) {
			action := step(mdptest.Pick(rng, rewards...), rng.IntN(len(states)))
			if rng.IntN(2) == 0 {
				action.To = odds{rng.IntN(len(states)): 0.25}
				action.To[rng.IntN(len(states))] += 0.75
			}
			states[s] = append(states[s], action)
		}
	}
	return mdptest.Plain(1, states...)
}

// longRun follows a policy for 2²⁰ steps, by squaring, of a chain that stays put
// half the time so as to have no period. It gives each state's total, its mean
// reward in the end, and whether nothing is paid any more.
func longRun(m *mdp.Model, policy mdp.Policy) (total, gain []float64, ends bool) {
	n := len(policy)
	p, reward, paid := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for s, pair := range policy {
		if p.Set(s, s, 1); pair != mdp.NoPair {
			p.Set(s, s, 0.5)
			reward.SetVec(s, m.Outcomes[0].Reward[pair]/2)
			paid.SetVec(s, math.Abs(reward.AtVec(s)))
			next, prob := m.Outcomes[0].Arcs(int(pair))
			for i, t := range next {
				p.Set(s, int(t), p.At(s, int(t))+prob[i]/2)
			}
		}
	}
	sum, later := mat.VecDenseCopyOf(reward), mat.NewVecDense(n, nil)
	for range 20 {
		later.MulVec(p, sum)
		sum.AddVec(sum, later)
		p.Mul(p, p)
	}
	later.MulVec(p, reward)
	paid.MulVec(p, paid)
	return sum.RawVector().Data, later.RawVector().Data, mat.Max(paid) < 1e-9
}

func TestTotalRewardAgainstEnumeration(t *testing.T) {
	solved := 0
	for seed := range 1500 {
		m := cyclic(mdptest.Seeded(seed))
		best, gains := slices.Repeat([]float64{math.Inf(-1)}, m.NumStates()), false
		for policy := range mdptest.Policies(m) {
			total, gain, ends := longRun(m, policy)
			if gains = gains || floats.Max(gain) > 1e-9; ends {
				for s := range best {
					best[s] = max(best[s], total[s])
				}
			}
		}
		if gains || math.IsInf(best[0], -1) {
			_, _, err := dp.Solve(t.Context(), m, mdp.Settings{})
			if _, ok := errors.AsType[*mdp.UnboundedError](err); !ok {
				t.Fatalf("seed %d: got %v, want it unbounded", seed, err)
			}
			continue
		}
		solved++
		policy, values := proven(t, dp.Solve, m, 1)
		if earned, _, ends := longRun(m, policy); !ends || !floats.EqualApprox(earned, best, 1e-8) || !floats.EqualApprox(values, best, 1e-8) {
			t.Fatalf("seed %d: the policy claims %v and earns %v; the best is %v", seed, values, earned, best)
		}
		early, _, err := dp.Solve(&mdptest.Fuse{Context: t.Context(), Left: seed % 3}, m, mdp.Settings{})
		if optimum := floats.Dot(m.Initial, best); err != nil || !(early.Bound >= optimum-1e-8) || math.IsInf(early.Bound, 0) {
			t.Fatalf("seed %d: stopping early gives the bound %v and %v; the optimum is %v", seed, early.Bound, err, optimum)
		}
	}
	if solved < 100 {
		t.Errorf("only %d models had a value", solved)
	}
}

func TestTiesGoToTheFirstActionThatEarnsTheValue(t *testing.T) {
	m := mdptest.Plain(1,
		actions{step(0, 0), step(0, 1), step(2, 3)}, // staying earns nothing
		actions{step(0, 0), step(1, 2), step(2, 3)}, // nor does going back, if 0 comes here
		actions{step(1, 3)},
		nil,
		actions{step(0, 2), step(1, 3)},
		actions{step(0, 5), step(0, 3)}) // staying earns all that there is
	policy, values := proven(t, dp.Solve, m, 1)
	if earned, _, _ := longRun(m, policy); !floats.EqualApprox(earned, []float64{2, 2, 1, 0, 1, 0}, 1e-9) || !floats.EqualApprox(earned, values, 1e-9) {
		t.Errorf("the policy %v claims %v and earns %v", policy, values, earned)
	}
	if m.PairAction[policy[4]] != 0 || m.PairAction[policy[5]] != 0 {
		t.Errorf("the policy %v passes over a first action that earns the value", policy)
	}
}

func TestUnboundedNamesAStateOnTheCycle(t *testing.T) {
	for name, onward := range map[string]actions{
		"a gain":         {step(0, 3), step(2, 2)},
		"a certain loss": {step(0, 2)},
	} {
		m := mdptest.Plain(1, actions{step(5, 1)}, onward, actions{step(-1, 1)}, nil)
		_, _, err := dp.Solve(t.Context(), m, mdp.Settings{})
		if unbounded, ok := errors.AsType[*mdp.UnboundedError](err); !ok || unbounded.State != "1" && unbounded.State != "2" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// On thin ice many actions tie, and some of them circle for a very long time.
// In each model the second action of state 0 is worth far more than the first,
// by a gain that one step cannot show.
func TestBoundCoversGainsThatRoundingHides(t *testing.T) {
	for name, c := range map[string]struct {
		states  []actions
		optimum float64
	}{
		"a gain that underflows": {[]actions{
			{step(0, 0), {To: odds{1: 1, 2: 1e-300}}}, {step(0, 0)}, {step(1, 3)}, {},
		}, 1},
		"a reward far below the values": {[]actions{
			{{Reward: 1, To: odds{1: 1, 2: 1e-300}}, {Reward: 1, To: odds{1: 1, 2: 1e-301}}}, {step(0, 0)}, {},
		}, 1e301},
	} {
		m := mdptest.Plain(1, c.states...)
		clear(m.Initial)
		m.Initial[0] = 1
		found, _, err := dp.Solve(t.Context(), m, mdp.Settings{Gap: 1e-6})
		if err != nil || found.Bound < c.optimum*(1-1e-9) {
			t.Errorf("%s: the bound is %v, want at least %v (%v)", name, found.Bound, c.optimum, err)
		}
	}
}

func TestFrozenLake(t *testing.T) {
	const lake = "SFFFFHFHFFFHHFFG"
	moves := [][2]int{{0, -1}, {1, 0}, {0, 1}, {-1, 0}}
	states := make([]actions, len(lake))
	for s, cell := range lake {
		for a := 0; a < len(moves) && cell != 'H' && cell != 'G'; a++ {
			action := mdptest.Action{To: odds{}}
			for turn := 3; turn <= 5; turn++ {
				move := moves[(a+turn)%4]
				action.To[min(max(s/4+move[0], 0), 3)*4+min(max(s%4+move[1], 0), 3)] += 1.0 / 3
			}
			action.Reward = action.To[len(lake)-1]
			states[s] = append(states[s], action)
		}
	}
	m := mdptest.Plain(1, states...)
	policy, values := proven(t, dp.Solve, m, 1)
	if earned, _, _ := longRun(m, policy); math.Abs(values[0]-14.0/17) > 1e-12 || !floats.EqualApprox(earned, values, 1e-9) {
		t.Errorf("the policy claims %v and earns %v, want 14/17", values[0], earned[0])
	}
}

// With unfair odds and a free pass, the chance of reaching the goal by unit bets
// is the gambler's ruin formula.
func TestGamblersRuin(t *testing.T) {
	const goal, win = 300, 0.45
	states := make([]actions, goal+1)
	for s := 1; s < goal; s++ {
		states[s] = actions{step(0, s), {Reward: win * float64(s/(goal-1)), To: odds{s - 1: 1 - win, s + 1: win}}}
	}
	eachMethod(t, func(t *testing.T, solve method) {
		_, values := proven(t, solve, mdptest.Plain(1, states...), 1)
		for s := 1; s < goal; s++ {
			ratio := (1 - win) / win
			if want := (math.Pow(ratio, float64(s)) - 1) / (math.Pow(ratio, goal) - 1); !(math.Abs(values[s]/want-1) < 1e-10) {
				t.Fatalf("state %d: got %v, want %v", s, values[s], want)
			}
		}
	})
}
