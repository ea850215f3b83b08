package datasets

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/solver/mdp"
)

const (
	// maxArcs keeps a generated model, at 12 bytes an arc, within a few gigabytes.
	maxArcs = 2e8

	// negligible is the share below which a drawn probability is dropped. A
	// Dirichlet draw with small shapes leaves many near 1e-300.
	negligible = 1e-6
)

// Generate draws the benchmark model called FAMILY-SIZE-OUTCOMES-SEED, such as
// lockdown-30-50-1. The same name always gives the same model. The families are:
//
//	lockdown  SIZE levels of infection, open or closed
//	garnet    SIZE states, 4 actions, 5 random successors
//	sparse    the same with 10 successors, at discount 0.99
//	grid      a slippery SIZE × SIZE grid, at discount 0.999
//	sir       SIZE people, with uncertain contact and recovery
//	stock     a shop with room for SIZE items
//	pest      SIZE levels of a pest, and 5 strengths of treatment
func Generate(name string) (*mdp.Model, error) {
	prefix, numbers, _ := strings.Cut(name, "-")
	f, known := families[prefix]
	if !known {
		return nil, fmt.Errorf("model %q: the family must be one of %s", name, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	var size, outcomes int
	var seed uint64
	_, err := fmt.Sscanf(numbers, "%d-%d-%d", &size, &outcomes, &seed)
	switch {
	case err != nil || numbers != fmt.Sprintf("%d-%d-%d", size, outcomes, seed):
		return nil, fmt.Errorf("model %q: write FAMILY-SIZE-OUTCOMES-SEED, such as lockdown-30-50-1", name)
	case size < f.minSize || outcomes < 1:
		return nil, fmt.Errorf("model %q: the size must be at least %d, and the outcomes at least 1", name, f.minSize)
	case f.arcs(float64(size))*float64(outcomes) > maxArcs:
		return nil, fmt.Errorf("model %q could have over %.0f transitions; lower the size or the outcomes", name, maxArcs)
	}
	m := f.draw(rand.New(rand.NewPCG(seed, 0)), size, outcomes)
	m.States, m.Actions = numbered(m.NumStates()), numbered(int(slices.Max(m.PairAction))+1)
	for w := range m.Outcomes {
		m.Outcomes[w].ID, m.Outcomes[w].Weight = strconv.Itoa(w), 1/float64(outcomes)
	}
	return m, nil
}

// A draft is one outcome being written, state by state and action by action.
type draft struct {
	mdp.Outcome
	firstPair, pairAction []int32
}

func newDraft() *draft { return &draft{FirstArc: []int32{0}} }

// move adds weight to the current action's arc to a state.
func (d *draft) move(state int, weight float64) {
	if weight <= 0 {
		return
	}
	first := d.FirstArc[len(d.FirstArc)-1]
	if i := slices.Index(d.Next[first:], int32(state)); i >= 0 {
		d.Prob[int(first)+i] += weight
		return
	}
	d.Next, d.Prob = append(d.Next, int32(state)), append(d.Prob, weight)
}

// end closes the current action and rescales its weights to probabilities.
// Action 0 opens a new state.
func (d *draft) end(action int, reward float64) {
	if action == 0 {
		d.firstPair = append(d.firstPair, int32(len(d.pairAction)))
	}
	row := d.Prob[d.FirstArc[len(d.FirstArc)-1]:]
	floats.Scale(1/floats.Sum(row), row)
	d.FirstArc, d.Reward = append(d.FirstArc, int32(len(d.Next))), append(d.Reward, reward)
	d.pairAction = append(d.pairAction, int32(action))
}

// dirichlet draws the current action's weights, with shapes concentration·mean.
func (d *draft) dirichlet(rng *rand.Rand, next []int32, mean []float64, concentration float64) {
	draws := make([]float64, len(mean))
	for i, p := range mean {
		draws[i] = distuv.Gamma{Alpha: concentration * p, Beta: 1, Src: rng}.Rand()
	}
	least := negligible * floats.Sum(draws)
	for i, x := range draws {
		if x > least {
			d.move(int(next[i]), x)
		}
	}
}

// around draws outcomes near the draft, the nearer the higher the
// concentration. A single outcome is the draft itself.
func (d *draft) around(rng *rand.Rand, outcomes int, concentration float64) []mdp.Outcome {
	if outcomes == 1 {
		return []mdp.Outcome{d.Outcome}
	}
	drawn := make([]mdp.Outcome, outcomes)
	for w := range drawn {
		o := newDraft()
		o.Next, o.Prob = make([]int32, 0, len(d.Next)), make([]float64, 0, len(d.Prob))
		for pair, action := range d.pairAction {
			next, prob := d.Arcs(pair)
			o.dirichlet(rng, next, prob, concentration)
			o.end(int(action), d.Reward[pair])
		}
		drawn[w] = o.Outcome
	}
	return drawn
}

// anywhere, as a start, makes every state equally likely.
const anywhere = -1

// model gives outcomes the draft's states and actions.
func (d *draft) model(outcomes []mdp.Outcome, start int, discount float64) *mdp.Model {
	initial := make([]float64, len(d.firstPair))
	if start == anywhere {
		floats.AddConst(1/float64(len(initial)), initial)
	} else {
		initial[start] = 1
	}
	return &mdp.Model{
		FirstPair:  append(d.firstPair, int32(len(d.pairAction))),
		PairAction: d.pairAction,
		Outcomes:   outcomes,
		Initial:    initial,
		Discount:   discount,
	}
}

func numbered(n int) mdp.Labels {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return mdp.Labels{IDs: ids}
}
