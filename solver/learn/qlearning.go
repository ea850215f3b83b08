package learn

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
)

// A learner is the state of one run.
type learner struct {
	Options
	env       Environment
	discount  float64
	absorbing []bool
	counts    *counter // what env is, for ModelBased and at discount 1
	survey    *survey  // for ModelBased, unless it wanders

	first []int32 // of each state's pairs
	cells []cell
	bests []best // by state

	own   rand.PCG   // for starts and actions
	world *rand.Rand // for the environment

	stage         stage
	steps, points int
	episodes      int // begun in this stage
	state, left   int // where the episode is, and its steps to come
	base, decay   float64
}

// A cell keeps together all that a step changes.
type cell struct{ q, average, visits float64 }

// A best is a state's highest Q, and the first action that has it.
type best struct {
	q      float64
	action int
}

func newLearner(p Problem, o Options) (*learner, error) {
	if p.Environment == nil || !(p.Discount >= 0 && p.Discount <= 1) {
		return nil, invalid("a problem needs an environment, and a discount from 0 to 1")
	}
	l := &learner{Options: o, env: p.Environment, discount: p.Discount, absorbing: p.Absorbing, first: []int32{0}}
	pairs := 0
	for s := range l.env.States() {
		actions := l.env.Actions(s)
		if pairs += actions; actions < 0 || pairs > math.MaxInt32 {
			return nil, invalid("state %d has %d actions; all states together may have 0 to %d", s, actions, math.MaxInt32)
		}
		l.first = append(l.first, int32(pairs))
	}
	if pairs == 0 {
		return nil, invalid("no state has an action")
	}
	seeds := rand.New(rand.NewPCG(o.Seed, 0))
	l.own.Seed(seeds.Uint64(), seeds.Uint64())
	l.world = rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64()))
	l.base, l.decay = o.StepSize.rule(p.Discount)
	l.cells, l.bests = make([]cell, pairs), make([]best, len(l.first)-1)
	for pair := range l.cells {
		q := o.Initial.Low + (o.Initial.High-o.Initial.Low)*seeds.Float64()
		l.cells[pair] = cell{q: q, average: q}
	}
	if o.Method == ModelBased || p.Discount == 1 {
		l.counts = newCounter(l.env, l.first)
		l.env = l.counts
	}
	if o.Surveys() {
		l.survey = newSurvey(pairs)
	}
	l.Epsilon, l.Episode = cmp.Or(o.Epsilon, new(DefaultEpsilon)), max(o.Episode, 1)
	return l, nil
}

// walk takes some steps of the current stage, and learns from each.
func (l *learner) walk(steps int) error {
	first, cells, bests, inside := l.first, l.cells, l.bests, l.stage.inside
	state, left := l.state, l.left
	greedy := uint64((1 - *l.Epsilon) * (1 << 32))
	for range steps {
		if left == 0 {
			state, left = l.start(), l.stage.episode
		}
		// One draw serves twice: its low half decides whether to explore, its high
		// half how. Arithmetic makes the choice, as no processor could predict it.
		row, u := cells[first[state]:first[state+1]], l.own.Uint64()
		action, explore := bests[state].action, int((greedy-1-uint64(uint32(u)))>>63)
		action += explore * (int((u>>32)*uint64(len(row))>>32) - action)
		next, reward := l.env.Step(state, action, l.world)
		if uint(next) >= uint(len(inside)) {
			return strayed(state, action, next)
		}
		c := &row[action]
		target := reward + l.discount*bests[next].q
		c.q += l.base / (1 + l.decay*c.visits) * (target - c.q)
		c.visits++
		c.average += (recency + 1) / (recency + c.visits) * (c.q - c.average)
		bests[state] = bestOf(row)
		if left--; !inside[next] {
			if l.stage.closed != nil && !l.stage.closed[next] {
				return invalid("the absorbing set is not closed: action %d in state %d led to state %d", action, state, next)
			}
			left = 0
		}
		state = next
	}
	l.state, l.left = state, left
	return nil
}

func strayed(state, action, next int) error {
	return invalid("action %d in state %d led to %d, which is not a state", action, state, next)
}

// start begins an episode, and gives its first state.
func (l *learner) start() int {
	if l.StepSize.Episodes {
		l.base = episodeStepSize(l.episodes)
	}
	l.episodes++
	if l.RandomStarts {
		drawn, _ := bits.Mul64(l.own.Uint64(), uint64(len(l.stage.starts)))
		return int(l.stage.starts[drawn])
	}
	if l.stage.turn++; l.stage.turn > len(l.stage.starts) {
		l.stage.turn = 1
	}
	return int(l.stage.starts[l.stage.turn-1])
}

// bestOf gives the zero best for a terminal state.
func bestOf(row []cell) (b best) {
	for a := range row {
		if a == 0 || row[a].q > b.q {
			b = best{row[a].q, a}
		}
	}
	return b
}
