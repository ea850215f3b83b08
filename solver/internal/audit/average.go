package audit

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/linear"
	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// gainTolerance, times the largest gain, is a difference in gain that rounding could explain.
const gainTolerance = 1e-10

// evaluateAverage gives each outcome's gain as its return, and the long-run shares of time as the visits.
func (e *evaluator) evaluateAverage(ctx context.Context) error {
	r := e.Request
	m := r.Model
	gains, biases, shares := m.PerOutcome(), r.Values, m.PerOutcome()
	if biases == nil {
		biases = m.PerOutcome()
	}
	err := parallel.Try(r.Threads, len(gains), func(w int) error {
		chain := r.LongRun
		if chain == nil {
			chain = m.LongRun(w, r.Plan, r.Threads/len(gains))
		}
		if err := chain.Solve(ctx, m.SelectRewards(w, r.Plan), gains[w], biases[w]); err != nil {
			return err
		}
		if err := chain.Distribute(ctx, m.Start(w), shares[w]); err != nil || !chain.IsUnichain() {
			return cmp.Or(err, chain.Normalize(ctx, biases[w]))
		}
		floats.AddConst(-floats.Dot(shares[w], biases[w]), biases[w])
		return nil
	})
	if err != nil {
		return err
	}
	e.rows = newRows(r)
	e.rows.gains = gains
	e.rows.fill(m, 0, gains, biases)
	visits := e.collect(m, 0, shares, e.setReturns(gains))
	e.Deviation = math.Inf(1) // in the long run a policy may well collect one reward alone
	e.rows.setVisits(0, visits, floats.Sum(visits))
	return nil
}

// excludeOtherGains makes infinite the Q of the pairs that lead to another gain than their state's, since
// no lead in the bias compares with that. The pairs are those of a range of states.
func excludeOtherGains(m *mdp.Model, w, first, end int, gains, q []float64) {
	o, base, tolerance := &m.Outcomes[w], int(m.FirstPair[first]), gainTolerance*linear.Largest(gains)
	if floats.Max(gains)-floats.Min(gains) <= tolerance {
		return
	}
	for s := first; s < end; s++ {
		for pair, stop := m.Pairs(s); pair < stop; pair++ {
			next, prob := o.Arcs(pair)
			change := 0.0
			for i, t := range next {
				change += prob[i] * (gains[t] - gains[s])
			}
			if math.Abs(change) > tolerance {
				q[pair-base] = math.Copysign(math.Inf(1), change)
			}
		}
	}
}
