package exact

import (
	"cmp"
	"context"
	"slices"

	"robustmdp/internal/budget"
	"robustmdp/internal/parallel"
	"robustmdp/solver/dp"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/internal/transform"
	"robustmdp/solver/mdp"
)

const informationName = "the value of information"

var errInformationWithLimits = backend.Invalidf("the value of information solves each outcome alone, " +
	"and a limit is on the mean over them; ask for one or the other")

// regret offsets each outcome's returns by its own optimum. To every method the
// problem is then a static one.
type regret struct{ static }

func (regret) prepare(ctx context.Context, p *problem) error {
	ctx, cancel := budget.New(p.TimeLimit).WithLimit(ctx)
	defer cancel()
	optima, err := p.solveOutcomes(ctx)
	if err != nil {
		return err
	}
	offset := *p.centred
	offset.Outcomes = slices.Clone(offset.Outcomes)
	for w, optimum := range optima {
		offset.Outcomes[w].Offset = -optimum
	}
	p.centred = &offset
	return nil
}

func (regret) getUnits(*problem) units { return units{sense: mdp.Minimize} }

// solveOutcomes gives each outcome's own best return: that of any table or, with a rule, of any candidate.
func (p *problem) solveOutcomes(ctx context.Context) (optima []float64, err error) {
	switch {
	case p.cache.optima != nil:
		return p.cache.optima, nil
	case p.Objective == backend.RectangularObjective:
		return nil, newRectangularError(informationName)
	case p.Rule != nil:
		optima, err = p.cache.candidates.findOptima(ctx, p.Threads)
	default:
		optima = make([]float64, len(p.centred.Outcomes))
		err = parallel.Try(p.Threads, len(optima), func(w int) (err error) {
			single, found := p.centred.Only(w), mdp.Solution{}
			switch {
			case p.horizon.Steps > 0:
				found = dp.Horizon(ctx, single, p.horizon, mdp.Settings{Gap: backend.DefaultGap})
			case p.horizon.IsAverage:
				found, err = dp.Average(ctx, single, mdp.Settings{})
			case ctx.Err() == nil:
				found, _, err = dp.Solve(ctx, transform.AvoidTraps(single).Model, mdp.Settings{})
			}
			optima[w] = found.Bound
			return cmp.Or(err, ctx.Err())
		})
	}
	if err != nil {
		return nil, backend.WrapOptimaError(err)
	}
	p.cache.optima = optima
	return optima, nil
}
