package rulesearch

import (
	"context"
	"errors"
	"slices"

	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

// Explore samples candidates of a rule to compare with a chosen one: its profiles, and otherCount
// others. evaluate gives the figures of some of them.
func Explore(
	r, chosen *rule.Rule, otherCount int, evaluate func([]*rule.Rule) ([]rule.Trial, error),
) (*rule.Exploration, error) {
	const profilePoints = 16
	centre, c := findPoint(r, chosen), newCube(r)
	if centre == nil {
		return nil, errors.New("the chosen rule is not a candidate of the rule that was searched")
	}
	points, profiles := []point{centre}, map[string][]point{}
	for _, i := range c.free {
		profile := c.listProfile(centre, i, profilePoints)
		points, profiles[r.Thresholds[i].Name] = append(points, profile...), profile
	}
	origin := c.encode(centre)
	for _, far := range c.samplePoints(otherCount/2, 0) {
		x := c.encode(far)
		for k := range x {
			x[k] = (x[k] + 2*origin[k]) / 3
		}
		if points = append(points, far); c.decode(x) != nil {
			points = append(points, c.decode(x))
		}
	}
	slices.SortFunc(points, slices.Compare)
	points = slices.CompactFunc(points, slices.Equal)
	rules := make([]*rule.Rule, len(points))
	for i, p := range points {
		rules[i] = fixRule(r, p)
	}
	trials, err := evaluate(rules)
	if err != nil {
		return nil, err
	}
	findTrial := func(p point) rule.Trial {
		i, _ := slices.BinarySearchFunc(points, p, slices.Compare)
		return trials[i]
	}
	e := &rule.Exploration{Chosen: findTrial(centre), All: trials, Profiles: map[string][]rule.Trial{}}
	for name, profile := range profiles {
		for _, p := range profile {
			e.Profiles[name] = append(e.Profiles[name], findTrial(p))
		}
	}
	return e, nil
}

// Explore is the function [Explore] with figures from a few common runs.
func (s *Search) Explore(ctx context.Context, criterion risk.Criterion, chosen *rule.Rule) (*rule.Exploration, error) {
	const otherCount, maxWork, minRuns, maxRuns = 160, 4, 64, 800
	var measures []int
	for i := range s.model.Measures {
		measures = append(measures, i)
	}
	e, err := newEngine(ctx, s.model, s.engine.rule, s.options, measures)
	if err != nil {
		return nil, err
	}
	g, err := s.newGoal(ctx, e, criterion)
	if err != nil {
		return nil, err
	}
	return Explore(e.rule, chosen, otherCount, func(rules []*rule.Rule) (trials []rule.Trial, err error) {
		var points []point
		for _, r := range rules {
			points = append(points, findPoint(e.rule, r))
		}
		runCount := min(max(int(maxWork/e.estimateWork(len(points), 1)), minRuns), maxRuns)
		g.limits, g.outcomes = nil, g.outcomes.subsample(g.outcomes.weights, nil, runCount/2, 0.5)
		list := newList(e.rule, points)
		t := g.withStream(exploreStream).newStandings(list, list.candidates, minRuns)
		if err := t.extendTo(ctx, runCount); err != nil {
			return nil, err
		}
		for i, entry := range t.entries {
			trial := rule.Trial{Thresholds: rules[i].Values(), Objective: entry.objective.Mean}
			for _, measure := range entry.measures {
				trial.Measures = append(trial.Measures, measure.Mean)
			}
			trials = append(trials, trial)
		}
		return trials, nil
	})
}
