package mdp

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"robustmdp/internal/ids"
	"robustmdp/internal/linear"
)

// A part holds the transitions that one goroutine added, under its own numbering.
type part struct {
	states, actions, outcomes ids.Set

	chunks []*chunk
	faults []*Fault
	full   bool // a limit was passed
	kinds
	key []byte
}

// kinds are what some transitions have.
type kinds uint8

const (
	withStep kinds = 1 << iota
	withInterval
	withInfinity
)

// stepMark parts a step from an action. Until the model is layered, each such couple is an action.
const stepMark = "\x00"

// A chunk is a stretch of transitions. Chunks never grow, so nothing is copied.
type chunk struct {
	runs    []run
	next    []int32
	prob    []float64
	further []float64 // of each transition: any interval, and then the measures

	// Lines matter only to faults, and mostly count up by one, so they are kept
	// only for the runs where they do not.
	jumps    []jump
	nextLine int32 // what the next transition has if there is no jump
}

type jump struct{ run, line int32 }

// lineAfter gives the line that is some rows further on. Line 0 is no line.
func lineAfter(line, rows int32) int32 {
	if line == 0 {
		return 0
	}
	return line + rows
}

// withLines yields each run with its first line.
func (c *chunk) withLines(yield func(*run, int32) bool) {
	jumps, line := c.jumps, int32(0)
	for i := range c.runs {
		if len(jumps) > 0 && int(jumps[0].run) == i {
			line, jumps = jumps[0].line, jumps[1:]
		}
		if !yield(&c.runs[i], line) {
			return
		}
		line = lineAfter(line, c.runs[i].count)
	}
}

// A run is a stretch of transitions on consecutive lines that differ only in
// where they lead and how likely they are. In a sorted table that is a whole pair.
type run struct {
	outcome, count int32
	state, action  int32 // reused once the pairs are known: see offset and pair
	reward         float64
}

// pair holds once findPairs has run.
func (r *run) pair() int32 { return r.action }

// dropped is the outcome of a run whose action is forbidden.
const dropped = -1

// offset, among the arcs of the run's pair and outcome, holds once placeRuns has run.
func (r *run) offset() int32 { return r.state }

// Chunks double in size between these, to suit both tiny models and huge ones.
const smallChunk, largeChunk = 256, 1 << 16

func (p *part) add(t *Transition) {
	if p.full {
		return
	}
	plain := t.Probability >= 0 && t.Probability <= math.MaxFloat64 && math.Abs(t.Reward) <= math.MaxFloat64
	if (!plain || t.Done || t.Step != "" || t.Interval != nil || t.Measures != nil) && !p.prepare(t) {
		return
	}
	r := run{
		outcome: p.outcomes.Again(t.Outcome), state: p.states.Again(t.From), action: p.actions.Again(t.Action),
		count: 1, reward: t.Reward,
	}
	c := p.room()
	c.next, c.prob = append(c.next, p.states.Code(t.To)), append(c.prob, t.Probability)
	if t.Interval != nil || t.Measures != nil {
		c.further = append(append(slices.Grow(c.further, (1+cap(c.next)-len(c.next))*(len(t.Interval)+len(t.Measures))), t.Interval...), t.Measures...)
	}
	line, expected := int32(t.Line), c.nextLine
	c.nextLine = lineAfter(line, 1)
	if n := len(c.runs); line != expected {
		c.jumps = append(c.jumps, jump{run: int32(n), line: line})
	} else if n > 0 {
		last := &c.runs[n-1]
		if last.state == r.state && last.action == r.action && last.outcome == r.outcome && last.reward == r.reward {
			last.count++
			return
		}
	}
	c.runs = append(c.runs, r)
}

// prepare checks a transition that is not of the plainest kind, and puts it in the form of one.
func (p *part) prepare(t *Transition) bool {
	refuse := func(kind error, format string, args ...any) bool {
		p.fail(kind, t.Line, fmt.Sprintf("state %.80q, action %.80q has ", t.From, t.Action)+fmt.Sprintf(format, args...))
		return false
	}
	if t.Interval != nil {
		if len(t.Interval) != 2 || !(0 <= t.Interval[0] && t.Interval[0] <= t.Interval[1] && t.Interval[1] <= 1+SumSlack) {
			return refuse(ErrInterval, "the interval %v, which must run upwards within 0 to 1", slices.Clone(t.Interval))
		}
		t.Probability, p.kinds = t.Interval[1], p.kinds|withInterval
	}
	if !(t.Probability >= 0 && t.Probability <= math.MaxFloat64) || math.IsNaN(t.Reward) || !(linear.Largest(t.Measures) <= math.MaxFloat64) {
		return refuse(ErrValue, "probability %v and reward %v; they and any measures must be finite, and the probability at least 0", t.Probability, t.Reward)
	}
	if math.IsInf(t.Reward, 0) {
		p.kinds |= withInfinity
	}
	if t.Done {
		p.states.Code(t.To)
		t.To = End
	}
	if t.Step != "" {
		p.key, p.kinds = append(append(append(p.key[:0], t.Step...), stepMark...), t.Action...), p.kinds|withStep
		t.Action = unsafe.String(&p.key[0], len(p.key))
	}
	return true
}

// room gives a chunk that can take a transition. Runs are provided in the
// proportion that the last chunk needed.
func (p *part) room() *chunk {
	arcs, runs := smallChunk, smallChunk
	if n := len(p.chunks); n > 0 {
		last := p.chunks[n-1]
		if len(last.next) < cap(last.next) && len(last.runs) < cap(last.runs) {
			return last
		}
		arcs = min(2*len(last.next), largeChunk)
		runs = min(arcs, smallChunk+arcs*len(last.runs)/len(last.next)*17/16)
		if cause := pastLimit(p.states.Len(), p.actions.Len(), p.outcomes.Len()); cause != "" {
			p.full = true
			p.fail(ErrLimit, 0, cause)
		}
	}
	c := &chunk{runs: make([]run, 0, runs), next: make([]int32, 0, arcs), prob: make([]float64, 0, arcs)}
	p.chunks = append(p.chunks, c)
	return c
}

func (p *part) fail(kind error, line int, cause string) {
	if len(p.faults) < maxFaults {
		p.faults = append(p.faults, &Fault{Kind: kind, Line: line, Cause: cause})
	}
}

// pastLimit names a limit that the counts pass, or gives "".
func pastLimit(states, actions, outcomes int) string {
	const format = "the model is past the limit of %d %s"
	switch {
	case states > MaxStates:
		return fmt.Sprintf(format, MaxStates, "states")
	case actions > MaxActions:
		return fmt.Sprintf(format, MaxActions, "actions")
	case outcomes > MaxOutcomes:
		return fmt.Sprintf(format, MaxOutcomes, "outcomes")
	}
	return ""
}
