package audit

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver/mdp"
)

// A schedule tracks the time that the outcomes' values have taken, against the due time.
type schedule struct {
	request *Request

	sync.Mutex
	outcomes int
	spent    time.Duration
	size     float64 // of the largest return
}

// computeTotals is [mdp.Chain.Totals], to fewer digits if the request is behind its due time.
func (p *schedule) computeTotals(
	ctx context.Context, chain *mdp.Chain, start, values []float64,
) (exact bool, err error) {
	if !p.request.AllowApproximation || p.request.Due.IsZero() {
		return true, chain.Totals(ctx, start, values)
	}
	began := time.Now()
	if slack, behind := p.getSlack(); behind {
		err = chain.Estimate(ctx, values, slack)
		p.record(began, 0)
		return false, err
	}
	err = chain.Totals(ctx, start, values)
	p.record(began, floats.Dot(start, values))
	return true, err
}

func (p *schedule) record(began time.Time, total float64) {
	p.Lock()
	defer p.Unlock()
	p.outcomes, p.spent, p.size = p.outcomes+1, p.spent+time.Since(began), max(p.size, math.Abs(total))
}

// getSlack reports whether the values of the other outcomes need all the time that is left.
// It gives the residual that leaves a return out by relativeError of its size.
func (p *schedule) getSlack() (slack float64, behind bool) {
	const margin, relativeError = 1.15, 1e-4
	p.Lock()
	defer p.Unlock()
	if p.outcomes == 0 {
		return 0, false
	}
	r := p.request
	rounds := float64(len(r.Model.Outcomes)-p.outcomes) / float64(max(1, min(r.Threads, runtime.NumCPU())))
	neededSeconds := margin * rounds * p.spent.Seconds() / float64(p.outcomes)
	return relativeError * p.size * (1 - r.Model.Discount), time.Until(r.Due).Seconds() < neededSeconds
}
