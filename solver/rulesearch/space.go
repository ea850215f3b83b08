package rulesearch

import (
	"math"
	"math/bits"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/solver/rule"
)

// A candidate has the index of each free threshold's value, packed as its space says.
// Candidates that are listed earlier are smaller.
type candidate uint64

// A point has a value for each of a rule's thresholds, the fixed ones included.
type point []float64

// A space is a finite set of candidates of a rule.
type space struct {
	rule       *rule.Rule
	axes       []axis
	candidates []candidate // rising
	cache      *scoreCache // nil if scores are not kept
}

// An axis is a free threshold.
type axis struct {
	threshold int
	values    []float64
	shift     int
	mask      candidate
}

func (a *axis) getValue(c candidate) float64 { return a.values[c>>a.shift&a.mask] }

// newGrid gives every combination of a rule's listed values that satisfies its constraints.
func newGrid(r *rule.Rule) (*space, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	s, shift := &space{rule: r}, 0
	s.candidates = append(make([]candidate, 0, int(r.Candidates())), 0)
	for i, t := range slices.Backward(r.Thresholds) {
		if t.IsFixed() {
			continue
		}
		width, previous := bits.Len(uint(len(t.Candidates)-1)), s.candidates
		s.axes = slices.Insert(s.axes, 0, axis{threshold: i, values: t.Candidates, shift: shift, mask: 1<<width - 1})
		for index := 1; index < len(t.Candidates); index++ {
			for _, c := range previous {
				s.candidates = append(s.candidates, c|candidate(index)<<shift)
			}
		}
		shift += width
	}
	if r.Constraints != nil {
		values := s.getPoint(0)
		s.candidates = slices.DeleteFunc(s.candidates, func(c candidate) bool {
			s.fillPoint(values, c)
			return !r.SatisfiesConstraints(values)
		})
	}
	if len(s.candidates) == 0 {
		return nil, newConstraintFault()
	}
	return s, nil
}

func newConstraintFault() *fault.Error {
	return &fault.Error{
		Cause:  "no candidate of the rule satisfies all its constraints",
		Remedy: "loosen them, or give the thresholds other values",
	}
}

// newList gives the space in which candidate i is points[i].
func newList(r *rule.Rule, points []point) *space {
	s := &space{rule: r, candidates: make([]candidate, len(points))}
	for i := range points {
		s.candidates[i] = candidate(i)
	}
	for i, t := range r.Thresholds {
		if t.IsFixed() {
			continue
		}
		a := axis{threshold: i, mask: math.MaxUint64}
		for _, p := range points {
			a.values = append(a.values, p[i])
		}
		s.axes = append(s.axes, a)
	}
	return s
}

// CountCandidates counts the candidates that satisfy a rule's constraints, or gives 0 for a rule
// with a continuous threshold. It is an error if no candidate satisfies them.
func CountCandidates(r *rule.Rule) (int, error) {
	if err := r.Validate(); err != nil {
		return 0, err
	}
	switch {
	case r.IsContinuous() && len(newCube(r).samplePoints(1, 0)) == 0:
		return 0, newConstraintFault()
	case r.IsContinuous():
		return 0, nil
	case r.Constraints == nil:
		return int(r.Candidates()), nil
	}
	grid, err := newGrid(r)
	if err != nil {
		return 0, err
	}
	return len(grid.candidates), nil
}

func (s *space) getPoint(c candidate) point {
	values := make(point, len(s.rule.Thresholds))
	for i, t := range s.rule.Thresholds {
		if t.IsFixed() {
			values[i] = t.Candidates[0]
		}
	}
	s.fillPoint(values, c)
	return values
}

func (s *space) fillPoint(values point, c candidate) {
	for i := range s.axes {
		values[s.axes[i].threshold] = s.axes[i].getValue(c)
	}
}

// findInGrid gives the candidate of a grid that has a point's values.
func (s *space) findInGrid(p point) (c candidate, isFound bool) {
	for _, a := range s.axes {
		index := slices.Index(a.values, p[a.threshold])
		if index < 0 {
			return 0, false
		}
		c |= candidate(index) << a.shift
	}
	_, isFound = slices.BinarySearch(s.candidates, c)
	return c, isFound
}

// fixRule gives the rule with a point's thresholds.
func fixRule(r *rule.Rule, p point) *rule.Rule {
	values := map[string]float64{}
	for i, t := range r.Thresholds {
		values[t.Name] = p[i]
	}
	return r.With(values)
}

// findPoint is the inverse of fixRule. It gives nil if fixed is not r with allowed values.
func findPoint(r, fixed *rule.Rule) point {
	isSameStep := func(a, b rule.Step) bool {
		return a.Then == b.Then && (a.If == b.If || a.If != nil && b.If != nil && a.If.Text == b.If.Text)
	}
	if !slices.EqualFunc(r.Steps, fixed.Steps, isSameStep) {
		return nil
	}
	values, p := fixed.Values(), point{}
	for _, t := range r.Thresholds {
		x, isGiven := values[t.Name]
		if isInRange := t.Range != nil && x >= t.Range.From && x <= t.Range.To; !isGiven ||
			!isInRange && !slices.Contains(t.Candidates, x) {
			return nil
		}
		p = append(p, x)
	}
	if !r.SatisfiesConstraints(p) {
		return nil
	}
	return p
}

// replaceValue gives a copy of the point with another value of one threshold.
func (p point) replaceValue(threshold int, value float64) point {
	changed := slices.Clone(p)
	changed[threshold] = value
	return changed
}

// mergeCandidates gives the rising union of some lists.
func mergeCandidates(lists ...[]candidate) []candidate {
	merged := slices.Concat(lists...)
	slices.Sort(merged)
	return slices.Compact(merged)
}
