package mdp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"robustmdp/internal/parallel"
)

// fillOutcomes moves the transitions to their places and puts each pair's arcs
// into the one form that does not depend on the order in which they came.
func (a *assembly) fillOutcomes() {
	m, pairs := a.model, a.model.NumPairs()
	a.placeRewards()
	parallel.For(a.threads(), len(m.Outcomes), func(w int) {
		o := &m.Outcomes[w]
		o.Next, o.Prob = make([]int32, o.FirstArc[pairs]), make([]float64, o.FirstArc[pairs])
		for range a.further() {
			o.Measures = append(o.Measures, make([]float64, len(o.Next)))
		}
		if a.kinds&withInterval != 0 {
			o.Low, o.High, o.Measures = o.Measures[0], o.Measures[1], o.Measures[2:]
		}
	})
	parallel.For(a.threads(), len(a.chunks), func(k int) { a.chunks[k].scatter(m.Outcomes) })

	found := findings{gaps: make([]bool, len(m.Outcomes)), leastSum: math.Inf(1)}
	parallel.Ranges(a.threads(), len(m.Outcomes)*pairs, func(first, end int) { a.settleRange(first, end, &found) })
	a.Normalized, a.LeastSum = found.normalized, found.leastSum
	slices.SortFunc(found.bad, func(x, y badSum) int { return cmp.Or(x.outcome-y.outcome, x.pair-y.pair) })
	a.failSums(found.bad[:min(len(found.bad), maxFaults)])

	parallel.For(a.threads(), len(m.Outcomes), func(w int) {
		if found.gaps[w] {
			m.Outcomes[w].closeGaps()
		}
	})
	parallel.For(a.threads(), len(m.Outcomes)-1, func(w int) { m.Outcomes[w+1].share(&m.Outcomes[0]) })
}

// placeRewards gives each pair the reward of its first run, and gives an outcome
// rewards by arc only if some other run disagrees.
func (a *assembly) placeRewards() {
	m, pairs := a.model, a.model.NumPairs()
	for w := range m.Outcomes {
		m.Outcomes[w].Reward = make([]float64, pairs)
	}
	parallel.For(a.threads(), len(a.chunks), func(k int) {
		for i := range a.chunks[k].runs {
			r := &a.chunks[k].runs[i]
			if r.reward = a.Sense.Signed(r.reward) + 0; r.outcome != dropped && r.offset() == 0 { // adding 0 turns −0 into 0
				m.Outcomes[r.outcome].Reward[r.pair()] = r.reward
			}
		}
	})
	for r := range a.allRuns() {
		if o := &m.Outcomes[r.outcome]; r.offset() > 0 && o.ArcReward == nil && r.reward != o.Reward[r.pair()] {
			o.ArcReward = make([]float64, o.FirstArc[pairs])
		}
	}
}

func (c *chunk) scatter(outcomes []Outcome) {
	from, columns := 0, [][]float64(nil)
	for i := range c.runs {
		r := &c.runs[i]
		if r.outcome == dropped {
			from += int(r.count)
			continue
		}
		o := &outcomes[r.outcome]
		to, count := int(o.FirstArc[r.pair()]+r.offset()), int(r.count)
		for k := range count {
			o.Next[to+k], o.Prob[to+k] = c.next[from+k], c.prob[from+k]
		}
		if o.ArcReward != nil {
			for k := range count {
				o.ArcReward[to+k] = r.reward
			}
		}
		if c.further != nil {
			columns = o.further(columns[:0])
			for k := range count {
				for i, column := range columns {
					column[to+k] = c.further[(from+k)*len(columns)+i]
				}
			}
		}
		from += count
	}
}

// findings are what the goroutines that settle pairs have to tell.
type findings struct {
	sync.Mutex
	gaps       []bool // by outcome: some arcs were merged or dropped
	normalized int
	leastSum   float64
	bad        []badSum
}

type badSum struct {
	outcome, pair int
	sum           float64
}

// settleRange settles the pairs from first to end, counting through all outcomes.
func (a *assembly) settleRange(first, end int, found *findings) {
	pairs := a.model.NumPairs()
	s := settler{keepZeros: a.L1 > 0}
	for w := first / pairs; w*pairs < end; w++ {
		o := &a.model.Outcomes[w]
		s.columns = o.columns(s.columns[:0])
		var bad []badSum
		gaps, normalized, leastSum := false, 0, math.Inf(1)
		for pair := max(first-w*pairs, 0); pair < min(end-w*pairs, pairs); pair++ {
			kept := s.settle(o, pair)
			_, prob := o.Arcs(pair)
			gaps = gaps || kept < len(prob)
			sum := 0.0
			if o.Low != nil {
				sum = o.centre(int(o.FirstArc[pair]), kept)
			} else {
				sum = Rescale(prob[:kept])
			}
			leastSum = min(leastSum, sum)
			switch {
			case math.Abs(sum-1) <= SumSlack:
			case a.Normalize && o.Low == nil && sum > 0 && sum <= math.MaxFloat64:
				normalized++
			case len(bad) < maxFaults:
				bad = append(bad, badSum{w, pair, sum})
			}
			if o.ArcReward != nil && kept > 0 {
				o.Reward[pair] = expectation(prob[:kept], o.ArcReward[o.FirstArc[pair]:][:kept])
			}
		}
		found.Lock()
		found.gaps[w] = found.gaps[w] || gaps
		found.normalized += normalized
		found.leastSum = min(found.leastSum, leastSum)
		found.bad = append(found.bad, bad...)
		found.Unlock()
	}
}

// expectation is exact where all rewards are the same, which keeps ties as ties.
func expectation(prob, rewards []float64) float64 {
	sum, same := 0.0, true
	for i, reward := range rewards {
		sum += prob[i] * reward
		same = same && reward == rewards[0]
	}
	if same {
		return rewards[0]
	}
	return sum
}

// share takes the slices of other where they hold the same, to spare the cache.
func (o *Outcome) share(other *Outcome) {
	if slices.Equal(o.FirstArc, other.FirstArc) && slices.Equal(o.Next, other.Next) {
		o.FirstArc, o.Next = other.FirstArc, other.Next
	}
	if slices.Equal(o.Reward, other.Reward) {
		o.Reward = other.Reward
	}
}

// failSums reports sums with the lines that make them up.
func (a *assembly) failSums(bad []badSum) {
	m := a.model
	for _, b := range bad {
		var runs []lineSpan
		for r, line := range a.runsWithLines {
			if int(r.pair()) == b.pair && int(r.outcome) == b.outcome {
				runs = append(runs, lineSpan{line, r.count})
			}
		}
		slices.SortFunc(runs, func(x, y lineSpan) int { return cmp.Compare(x.line, y.line) })
		where := m.describePair(b.pair)
		if len(m.Outcomes) > 1 {
			where += fmt.Sprintf(", outcome %.80q", m.Outcomes[b.outcome].ID)
		}
		switch {
		case a.kinds&withInterval == 0:
			a.fail(ErrSum, int(runs[0].line), "the probabilities of %s sum to %.9g, not 1%s", where, b.sum, describeLines(runs))
		case b.sum > 1:
			a.fail(ErrInterval, int(runs[0].line), "the intervals of %s hold no distribution, as their lower ends sum to %.9g%s", where, b.sum, describeLines(runs))
		default:
			a.fail(ErrInterval, int(runs[0].line), "the intervals of %s hold no distribution, as their upper ends sum to %.9g%s", where, b.sum, describeLines(runs))
		}
	}
}

type lineSpan struct{ line, count int32 }

func describeLines(runs []lineSpan) string {
	if runs[0].line == 0 {
		return ""
	}
	const shown = 6
	var spans []string
	for i := 0; i < len(runs); i++ {
		if len(spans) == shown {
			spans = append(spans, "and more")
			break
		}
		first, end := runs[i].line, runs[i].line+runs[i].count
		for ; i+1 < len(runs) && runs[i+1].line == end; i++ {
			end += runs[i+1].count
		}
		switch {
		case end-first > 1:
			spans = append(spans, fmt.Sprintf("%d-%d", first, end-1))
		case len(runs) == 1:
			return fmt.Sprintf(" (line %d)", first)
		default:
			spans = append(spans, fmt.Sprint(first))
		}
	}
	return " (lines " + strings.Join(spans, ", ") + ")"
}
