package view

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// A decisionPoint is a state, at a step or a time if there is a horizon.
type decisionPoint struct {
	time    float64
	state   int
	hasTime bool
	visits  float64
}

// findStep returns a plan's step at a time, or at a step.
func findStep(plan mdp.Plan, time float64) int {
	if plan.Times != nil {
		return sort.Search(len(plan.Steps)-1, func(step int) bool { return time < plan.Times[step+1] })
	}
	return min(int(time), max(0, len(plan.Steps)-1))
}

// findDisagreements lists the points at which the plans do not all agree, by time and then state.
func (s Subject) findDisagreements(plans ...mdp.Plan) (points []decisionPoint) {
	m, allTimes, end := s.Model, []float64{0}, math.Inf(1)
	for _, plan := range plans {
		times := plan.Times
		if times == nil && plan.Steps != nil {
			times = floats.Span(make([]float64, len(plan.Steps)+1), 0, float64(len(plan.Steps)))
		}
		if times != nil {
			allTimes, end = append(allTimes, times...), min(end, times[len(plan.Steps)])
		}
	}
	slices.Sort(allTimes)
	hasTime := len(allTimes) > 1
	for _, time := range slices.Compact(allTimes[:sort.SearchFloat64s(allTimes, end)]) {
		state, stateEnd := 0, m.NumStates()
		if hasTime {
			state, stateEnd = m.Stage(int(time))
		}
		for ; state < stateEnd; state++ {
			point := decisionPoint{time: time, state: state, hasTime: hasTime}
			if slices.ContainsFunc(plans[1:], func(other mdp.Plan) bool { return !s.agreeAt(plans[0], other, point) }) {
				points = append(points, point)
			}
		}
	}
	return points
}

func (s Subject) agreeAt(a, b mdp.Plan, point decisionPoint) bool {
	if a.Mixed != nil || b.Mixed != nil {
		return s.formatChoiceAt(a, point) == s.formatChoiceAt(b, point)
	}
	findPair := func(plan mdp.Plan) int32 {
		if plan.Policy != nil {
			return plan.Policy[point.state]
		}
		return plan.Steps[findStep(plan, point.time)][point.state]
	}
	return findPair(a) == findPair(b)
}

func (s Subject) formatChoiceAt(plan mdp.Plan, point decisionPoint) string {
	return formatChoice(s.Model, plan, findStep(plan, point.time), point.state)
}

func (s Subject) formatPoint(point decisionPoint) string {
	switch name := s.Model.States.Name(point.state); {
	case !point.hasTime:
		return name
	case s.IsSpec():
		return fmt.Sprintf("%s at time %.4g", name, point.time)
	default:
		return fmt.Sprintf("%s at step %.0f", name, point.time)
	}
}

// findFirstDisagreements lists, for each state, the first point at which two plans differ.
func (s Subject) findFirstDisagreements(a, b mdp.Plan) (first []decisionPoint) {
	seen := map[string]bool{}
	for _, point := range s.findDisagreements(a, b) {
		if id := s.Model.States.IDs[point.state]; !seen[id] {
			seen[id], first = true, append(first, point)
		}
	}
	return first
}

// addPolicyDifferences adds where two policies differ, as maps or as a table.
func (s Subject) addPolicyDifferences(d *Document, a, b solver.Policy) {
	points, stateCount := s.findFirstDisagreements(a.Plan, b.Plan), len(s.Model.Distinct().IDs)
	d.AddTextf("The two policies differ in %s of %s.", FormatCount(len(points)), Pluralize(stateCount, "state"))
	if s.hasStateMap() {
		d.AddFigure(Figure{s.plotPolicyMaps(a, b)}, s.explainStateMap(b.Plan)...)
		return
	}
	rows := make([][]any, len(points))
	for i, point := range points[:min(len(points), maxPageRows)] {
		rows[i] = []any{s.formatPoint(point), s.formatChoiceAt(a.Plan, point), s.formatChoiceAt(b.Plan, point)}
	}
	d.AddTable([]string{"state", a.Name, b.Name}, rows)
}

// addSweepDifferences adds where the distinct policies of a sweep differ.
func (s Sweep) addSweepDifferences(d *Document) {
	const maxColumns = 8
	policies := s.listDistinctPolicies()
	if len(policies) == 1 {
		d.AddHeading("Every " + s.cellNoun() + " has the same policy")
		s.addPolicyTable(d, policies[0].Policy)
		return
	}
	points := s.findVisitedDisagreements(policies...)
	count := "The policies differ in " + Pluralize(len(points), "state") + "."
	if s.Cells[0].Plan.Steps != nil {
		count = "The policies differ in " + Pluralize(len(points), "pair") + " of a state and a step."
	}
	switch {
	case len(policies) > maxColumns:
		d.AddText(count, "Here is what each changes in the one before it; --format json gives each policy whole.")
		s.addChanges(d, policies)
		return
	case len(points) > maxTextRows:
		points = selectMostVisited(points, mostVisitedRows)
		d.AddTextf("%s Here are the %d that A visits most; --format json gives each policy whole.", count, len(points))
	default:
		d.AddText(count)
	}
	header, rows := []string{"state"}, make([][]any, len(points))
	for i, point := range points {
		rows[i] = []any{s.formatPoint(point)}
	}
	for _, cell := range policies {
		header = append(header, cell.PolicyName)
		for i, point := range points {
			rows[i] = append(rows[i], s.formatChoiceAt(cell.Plan, point))
		}
	}
	d.AddTable(header, rows)
}

// addChanges lists each policy as its changes to the one before it.
func (s Sweep) addChanges(d *Document, policies []solver.Cell) {
	const maxChanges = 3
	var rows [][]any
	for i, cell := range policies[1:] {
		points := s.findVisitedDisagreements(policies[i], cell)
		var changes []string
		for _, point := range selectMostVisited(points, maxChanges) {
			changes = append(changes, s.formatPoint(point)+": "+s.formatChoiceAt(cell.Plan, point))
		}
		if len(points) > maxChanges {
			changes = append(changes, FormatCount(len(points)-maxChanges)+" more")
		}
		rows = append(rows, []any{cell.PolicyName, joinClauses(changes)})
	}
	d.AddTable([]string{"policy", "changes (state: new action)"}, rows)
}

func selectMostVisited(points []decisionPoint, n int) []decisionPoint {
	return selectTop(points, n, func(point decisionPoint) float64 { return point.visits })
}

// findVisitedDisagreements is findDisagreements with each point's visits under the first policy.
func (s Subject) findVisitedDisagreements(policies ...solver.Cell) []decisionPoint {
	var plans []mdp.Plan
	for _, cell := range policies {
		plans = append(plans, cell.Plan)
	}
	points, decisions := s.findDisagreements(plans...), policies[0].Policy
	for i, point := range points {
		step := findStep(plans[0], point.time)
		row := sort.Search(len(decisions), func(row int) bool {
			if d := &decisions[row]; d.Step != nil && *d.Step != step {
				return *d.Step > step
			}
			return decisions[row].State >= point.state
		})
		points[i].visits = decisions[row].Visits
	}
	return points
}
