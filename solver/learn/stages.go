package learn

import (
	"cmp"
	"context"
)

// A stage is a part of a run whose episodes start in some states, and end on
// leaving them.
type stage struct {
	starts  []int32 // the states that belong to it and have actions
	inside  []bool  // marks those states
	pairs   int     // of those states
	closed  []bool  // if set, a step to an unmarked state is an error
	turn    int     // starts taken so far in this round of them
	episode int
	end     int // the step at which it ends
}

func (l *learner) newStage(belongs func(state int) bool) stage {
	st := stage{inside: make([]bool, len(l.first)-1), episode: l.Episode, end: l.Steps}
	for s := range st.inside {
		if actions := int(l.first[s+1] - l.first[s]); actions > 0 && belongs(s) {
			st.starts, st.inside[s], st.pairs = append(st.starts, int32(s)), true, st.pairs+actions
		}
	}
	return st
}

// stages gives one stage, or the two of TwoStage if both have something to
// learn, or those between which a survey thinks again.
func (l *learner) stages() ([]stage, error) {
	if l.survey != nil {
		return []stage{{end: l.Steps / 10}, {end: l.Steps / 3}, {end: l.Steps}}, nil
	}
	if l.Method != TwoStage {
		return []stage{l.newStage(func(int) bool { return true })}, nil
	}
	if len(l.absorbing) != len(l.first)-1 {
		return nil, invalid("the absorbing set has %d marks, for %d states", len(l.absorbing), len(l.first)-1)
	}
	first := l.newStage(func(s int) bool { return l.absorbing[s] })
	second := l.newStage(func(s int) bool { return !l.absorbing[s] })
	first.closed, second.episode = l.absorbing, cmp.Or(l.SecondEpisode, l.Episode)
	switch {
	case first.pairs == 0:
		return []stage{second}, nil
	case second.pairs == 0:
		return []stage{first}, nil
	}
	weight := absorbingShare * float64(first.pairs)
	first.end = cmp.Or(l.FirstStage, int(float64(l.Steps)*weight/(weight+float64(second.pairs))))
	return []stage{first, second}, nil
}

// begin starts a stage, from the best estimate of the one before.
func (l *learner) begin(ctx context.Context, st stage) {
	l.stage, l.episodes, l.left = st, 0, 0
	if l.survey != nil {
		l.reallocate(ctx)
	} else if !l.Last {
		for pair := range l.cells {
			l.cells[pair].q = l.cells[pair].average
		}
	}
	for s := range l.bests {
		l.bests[s] = bestOf(l.cells[l.first[s]:l.first[s+1]])
	}
}
