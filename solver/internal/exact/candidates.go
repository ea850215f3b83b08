package exact

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/budget"
	"robustmdp/internal/parallel"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/mdp"
	"robustmdp/solver/rulesearch"
)

// candidates are the distinct policies of a rule on a table of states.
type candidates struct {
	list    []rulesearch.TablePolicy
	model   *mdp.Model // centred, with no offsets
	horizon mdp.Horizon

	mutex   sync.Mutex
	returns [][]float64 // of each, once it has been evaluated
}

func listCandidates(ctx context.Context, p *problem) (*candidates, error) {
	list, err := rulesearch.ListPolicies(ctx, p.Rule, p.Model, p.Epidemic)
	return &candidates{list: list, model: p.centred, horizon: p.horizon, returns: make([][]float64, len(list))}, err
}

func (c *candidates) findIndex(policy mdp.Policy) int {
	return max(0, slices.IndexFunc(c.list, func(t rulesearch.TablePolicy) bool { return slices.Equal(t.Policy, policy) }))
}

func (c *candidates) getPlan(i int) mdp.Plan {
	return repeatPolicy(c.model, c.horizon, mdp.Plan{Policy: c.list[i].Policy})
}

// getReturns gives a candidate's returns, or the lowest there are if its cost is unbounded.
func (c *candidates) getReturns(ctx context.Context, i, threads int) ([]float64, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.returns[i] != nil {
		return c.returns[i], nil
	}
	m, plan := c.model, mdp.Plan{Policy: c.list[i].Policy}
	returns, err := m.ReturnsOver(ctx, plan, c.horizon, audit.Threads(m, c.horizon, threads))
	hasGain := func(o mdp.Outcome) bool { return slices.Max(o.Reward) > 0 }
	_, isUnbounded := errors.AsType[*mdp.UnboundedError](err)
	if isUnbounded && len(c.list) > 1 && !slices.ContainsFunc(m.Outcomes, hasGain) {
		returns, err = slices.Repeat([]float64{-maxTotal}, len(m.Outcomes)), nil
	}
	c.returns[i] = returns
	return returns, err
}

// computeObjective adds the evaluator's offsets to a candidate's returns, and applies its criterion.
func (c *candidates) computeObjective(ctx context.Context, e *evaluator, i int) (float64, error) {
	returns, err := c.getReturns(ctx, i, e.threads)
	if err != nil {
		return 0, err
	}
	returns = slices.Clone(returns)
	for w := range returns {
		returns[w] += e.centred.Outcomes[w].Offset
	}
	objective, _ := e.criterion.Over(e.Model.Weights()).Mix(returns)
	return objective, nil
}

// findOptima gives each outcome's best return over the candidates.
func (c *candidates) findOptima(ctx context.Context, threads int) ([]float64, error) {
	optima := slices.Repeat([]float64{math.Inf(-1)}, len(c.model.Outcomes))
	for i := range c.list {
		returns, err := c.getReturns(ctx, i, threads)
		if err != nil {
			return nil, err
		}
		for w, x := range returns {
			optima[w] = max(optima[w], x)
		}
	}
	return optima, nil
}

// sortByMeanModel orders the candidates by their returns in the mean model, where that is worth the time.
func (c *candidates) sortByMeanModel(ctx context.Context, e *evaluator) []int {
	losses, order := make([]float64, len(c.list)), make([]int, len(c.list))
	if len(c.model.Outcomes) > 1 && e.countWork()*len(order) > largeWork {
		mean := c.model.Mean()
		ctx, cancel := budget.WithShare(ctx, budget.Heuristic)
		defer cancel()
		parallel.For(e.threads, len(order), func(i int) {
			if losses[i] = math.Inf(1); ctx.Err() != nil {
				return
			}
			if returns, err := mean.ReturnsOver(ctx, mdp.Plan{Policy: c.list[i].Policy}, c.horizon, 1); err == nil {
				losses[i] = -returns[0]
			}
		})
	}
	floats.ArgsortStable(losses, order)
	return order
}
