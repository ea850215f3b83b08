package sweep

import (
	"cmp"
	"context"
	"slices"
	"time"

	"robustmdp/internal/linear"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/risk"
)

// The optimum is the upper envelope of the policies' lines in λ, so it is
// convex and piecewise linear. Take the envelope of the policies known so far
// and solve at its corners. A solve either finds a higher line, which joins the
// envelope, or proves the corner. Once every corner is proven, convexity proves
// all that lies between: a line that rose above the envelope anywhere would do
// so at a corner. K pieces take about 2K solves, however narrow they are.

// lineRounding, times the size of the values and the effective number of
// steps, is how far rounding may set apart the lines of equal policies.
const lineRounding = 1e-14

// Frontier gives a verified result for each piece, stated where the piece starts. Its bound
// leaves a gap unless the policy is proven best all the way to the next piece.
func (s *Solver) Frontier(ctx context.Context, alpha float64) ([]*audit.Verified, error) {
	began := time.Now()
	f := &frontier{evidence: newEvidence(s), alpha: Essential(s.Weights, risk.Criterion{Lambda: 1, Alpha: alpha}).Alpha, probed: map[float64]bool{}}
	pieces, err := f.trace(ctx)
	if err != nil {
		return nil, err
	}
	corners := f.corners()
	for i, r := range pieces {
		start, end := f.criterion(corners[i]), f.criterion(corners[i+1])
		piece := f.restate(r, risk.Criterion{Lambda: corners[i], Alpha: alpha}, f.upper(start), f.stopped)
		if far := f.restate(r, end, f.upper(end), nil); !s.Proven(far) {
			piece.Bound = max(piece.Bound, piece.Objective+far.Gap()*piece.Scale(piece.Objective))
		}
		piece.Seconds = time.Since(began).Seconds() / float64(len(pieces)) // every solve serves two pieces
		pieces[i] = piece
	}
	return pieces, nil
}

type frontier struct {
	*evidence
	alpha     float64
	envelope  []line // by rising λ
	tolerance float64
	probed    map[float64]bool
	// stopped is why a solve was cut short. One that only ends with a gap, as from
	// rounding, is no reason to leave the other corners untried.
	stopped error
}

func (f *frontier) probe(ctx context.Context, lambdas []float64) error {
	found := make([]*audit.Verified, len(lambdas))
	err := f.share(ctx, len(lambdas), func(i, threads int) (err error) {
		var start *audit.Verified
		if f.Exact && len(f.envelope) > 0 {
			start = highest(f.envelope, lambdas[i]).of
		}
		found[i], err = f.Solve(ctx, f.criterion(lambdas[i]), start, threads)
		return err
	})
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(r *audit.Verified) bool { return r == nil })
	for _, r := range found {
		f.add(r)
		if f.probed[r.Lambda] = true; !f.Proven(r) {
			f.stopped = cmp.Or(f.stopped, r.Stopped)
		}
	}
	f.stopped = cmp.Or(ctx.Err(), f.stopped)
	f.raise(found)
	return nil
}

// trace completes the envelope, and gives a result with each piece's policy.
func (f *frontier) trace(ctx context.Context) ([]*audit.Verified, error) {
	for {
		corners := slices.DeleteFunc(f.corners(), func(lambda float64) bool { return f.probed[lambda] })
		if len(corners) > 0 && f.stopped == nil {
			if err := f.probe(ctx, corners); err != nil {
				return nil, err
			}
			continue
		}
		policies, err := f.finish(ctx)
		if err != nil || f.stopped != nil || !f.raise(policies) {
			return policies, err
		}
	}
}

// corners lists where each piece starts, and then 1.
func (f *frontier) corners() []float64 {
	corners := []float64{0}
	for i := 1; i < len(f.envelope); i++ {
		corners = append(corners, crossing(f.envelope[i-1], f.envelope[i]))
	}
	return append(corners, 1)
}

func (f *frontier) criterion(lambda float64) risk.Criterion {
	return Essential(f.Weights, risk.Criterion{Lambda: lambda, Alpha: f.alpha})
}

// finish gives each piece's policy the finishing pass at the piece's middle,
// since the corner where it was found is a tie with its neighbour.
func (f *frontier) finish(ctx context.Context) ([]*audit.Verified, error) {
	corners, policies := f.corners(), make([]*audit.Verified, len(f.envelope))
	for i, l := range f.envelope {
		policies[i] = l.of
	}
	return policies, f.share(ctx, len(policies), func(i, threads int) (err error) {
		middle := f.criterion((corners[i] + corners[i+1]) / 2)
		policies[i], err = f.Polish(ctx, policies[i], middle, f.upper(middle), threads)
		return err
	})
}

// raise adds the results that beat the envelope at their own λ, and reports
// whether there were any.
func (f *frontier) raise(results []*audit.Verified) (raised bool) {
	for _, r := range results {
		l := f.line(r, f.alpha)
		if len(f.envelope) == 0 {
			f.tolerance = lineRounding * (r.Magnitude + linear.Largest(r.Returns)) * f.Steps
		} else if l.at(r.Lambda) <= highest(f.envelope, r.Lambda).at(r.Lambda)+2*f.tolerance {
			continue // twice, so that a line that passes is sure to stay in the envelope
		}
		f.envelope, raised = upperEnvelope(append(f.envelope, l), f.tolerance), true
	}
	return raised
}

// upperEnvelope keeps the lines that lead by more than tolerance somewhere in
// [0, 1], in the order in which they do.
func upperEnvelope(lines []line, tolerance float64) []line {
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.slope, b.slope) })
	var kept []line
	for _, l := range lines {
		if len(kept) > 0 && l.at(1) <= kept[len(kept)-1].at(1)+tolerance {
			continue
		}
		for top, rival := range slices.Backward(kept) {
			widest := 0.0 // where the top line leads its neighbours by most
			if top > 0 {
				widest = crossing(kept[top-1], l)
			}
			if rival.at(widest) > l.at(widest)+tolerance {
				break
			}
			kept = kept[:top]
		}
		kept = append(kept, l)
	}
	return kept
}
