package solver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/modelspec"
	"robustmdp/solver"
)

// A staged model has two states, two actions and three steps, each with its own rows.
type staged struct {
	stay, reward [3][3][2][2]float64 // by outcome, step, state and action
	start        [3]float64          // each outcome's chance of state 0
	final        [2]float64
}

const stagedDiscount = 0.8

func (s *staged) write(t *testing.T, rng *rand.Rand) string {
	s.final = [2]float64{rng.NormFloat64(), rng.NormFloat64()}
	files := map[string]string{
		"training.csv": "idoutcome,step,idstatefrom,idaction,idstateto,probability,reward\n", "initial.csv": "idoutcome,idstate,probability\n",
		"final.csv": fmt.Sprintf("idstate,value\n0,%v\n1,%v\n", s.final[0], s.final[1]), "parameters.csv": fmt.Sprint("parameter,value\ndiscount,", stagedDiscount),
	}
	for w := range 3 {
		s.start[w] = rng.Float64()
		files["initial.csv"] += fmt.Sprintf("%d,0,%v\n%d,1,%v\n", w, s.start[w], w, 1-s.start[w])
		for i := range 12 {
			step, state, action, p, r := i/4, i/2%2, i%2, rng.Float64(), rng.NormFloat64()
			s.stay[w][step][state][action], s.reward[w][step][state][action] = p, r
			for to, p := range map[int]float64{state: p, 1 - state: 1 - p} {
				files["training.csv"] += fmt.Sprintf("%d,%d,%d,%d,%d,%v,%v\n", w, step, state, action, to, p, r)
			}
		}
	}
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// returns follows the plan whose bit 2·step + state is the action.
func (s *staged) returns(plan int) (returns []float64) {
	for w := range 3 {
		v := s.final
		for step := 2; step >= 0; step-- {
			later := v
			for state := range v {
				action := plan >> (2*step + state) & 1
				p := s.stay[w][step][state][action]
				v[state] = s.reward[w][step][state][action] + stagedDiscount*(p*later[state]+(1-p)*later[1-state])
			}
		}
		returns = append(returns, s.start[w]*v[0]+(1-s.start[w])*v[1])
	}
	return returns
}

func TestStepsFinalValuesAndStartsAgreeWithEnumeration(t *testing.T) {
	for seed := range 100 {
		rng, s := mdptest.Seeded(seed), new(staged)
		p := load(t, s.write(t, rng), modelspec.Options{}).Problem()
		p.Risk = mdptest.Criterion(rng)
		worth, best := make([]float64, 64), math.Inf(-1)
		for plan := range worth {
			worth[plan], _ = p.Risk.Over(p.Model.Weights()).Mix(s.returns(plan))
			best = max(best, worth[plan])
		}
		for _, method := range []solver.Method{solver.Search, solver.CoordinateAscent} {
			r, plan := mustSolve(t, p, solver.Options{Method: method}), 0
			for i, d := range r.Policy {
				plan |= int(d.ActionID[0]-'0') << i
			}
			proven := r.Status == solver.Optimal
			if math.Abs(r.Objective-worth[plan]) > 1e-12 || r.Bound < best-1e-12 || proven && r.Objective < best-1e-5 || !proven && method == solver.Search {
				t.Errorf("seed %d, %s: %s at %v with the bound %v; its plan is worth %v, and the best %v", seed, method, r.Status, r.Objective, r.Bound, worth[plan], best)
			}
		}
	}
}
