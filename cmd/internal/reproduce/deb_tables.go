package reproduce

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/cmd/internal/view"
	"robustmdp/datasets"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// printedTolerance is how near a figure must be to a printed one. The paper
// prints six decimals at most.
const printedTolerance = 5e-7

func (j *job) table4() (Verdict, error) {
	in, err := j.example("table1")
	if err != nil {
		return Verdict{}, err
	}
	header := []string{"risk_weight", "outcomes"}
	for _, column := range []string{"objective", "true_return", "var", "cvar", "mean", "soft"} {
		header = append(header, "printed_"+column, column)
	}
	var rows, shown [][]any
	largest := 0.0
	for i, printed := range datasets.Table4() {
		// Table 1 has one outcome, which serves as the test, the training and the true one.
		r, err := j.solve(in.Model, risk.Criterion{Lambda: printed.RiskWeight, Alpha: j.Risk.Alpha})
		if err != nil {
			return Verdict{}, err
		}
		row := []any{printed.RiskWeight, []string{"test", "training"}[i%2]}
		cells := slices.Clone(row)
		for _, pair := range [][2]float64{
			{printed.Objective, r.Objective}, {printed.TrueReturn, r.Returns[0].Return}, {printed.VaR, r.VaR},
			{printed.CVaR, r.CVaR}, {printed.Mean, r.Mean}, {printed.Soft, (1-r.Lambda)*r.Mean + r.Lambda*r.CVaR},
		} {
			row, largest = append(row, pair[0], pair[1]), max(largest, math.Abs(pair[0]-pair[1]))
			cells = append(cells, view.Numeral(view.FormatNumber(pair[0])+" / "+view.FormatNumber(pair[1])))
		}
		rows, shown = append(rows, row), append(shown, cells)
	}
	j.section.AddTextf("Table 1 is solved as printed: it has four states, though the text says two. The paper gives no discount or start; "+
		"here they are %v and uniform. The caption calls the risk weight α, but in CRAAM's layout it is λ, and each pair of rows is test and training. "+
		"Each cell is printed / computed.", in.Model.Discount)
	j.section.AddTable([]string{"Risk weight", "Outcomes", "Objective", "True return", "VaR", "CVaR", "Mean", "Soft"}, shown)
	j.save("table4.csv", header, rows)
	if largest > printedTolerance {
		return Verdict{Finding: differs, Why: "A computed figure is " + brief(largest) + " from the printed one."}, nil
	}
	return Verdict{Finding: matches, Why: "Every computed figure equals the printed one. This is a weak check: " +
		"with one outcome the risk weight changes nothing, and every figure is 0."}, nil
}

// besideOptimum writes a printed policy beside the proven best, and judges it.
func (j *job) besideOptimum(file string, printed mdp.Policy) (*solver.Result, Verdict, error) {
	m := j.Covid.Model
	best, err := j.solve(m, j.Risk)
	if err != nil {
		return nil, Verdict{}, err
	}
	worth, err := j.evaluate(printed)
	if err != nil {
		return nil, Verdict{}, err
	}
	var rows, shown [][]any
	var changed []string
	for s, pair := range printed {
		same := "yes"
		if pair != best.Plan.Policy[s] {
			same, changed = "no", append(changed, fmt.Sprintf("%s in state %d", j.actionName(best.Plan.Policy[s]), s))
		}
		shown = append(shown, []any{m.States.IDs[s], j.actionName(pair), j.actionName(best.Plan.Policy[s]), same})
		rows = append(rows, append(slices.Clone(shown[s]), worth.Objective, best.Objective))
	}
	j.save(file, []string{"idstate", "printed", "computed", "same", "printed_policy_objective", "computed_policy_objective"}, rows)
	j.section.AddTable([]string{"State (% sick)", "Printed", "Computed", "The same"}, shown)
	j.section.AddTable([]string{"Policy", "Objective", "Mean", "CVaR", "VaR", "Worst"}, [][]any{
		append([]any{"printed"}, figuresOf(worth.Summary)...), append([]any{"computed"}, figuresOf(best.Summary)...),
	})
	switch {
	case changed == nil:
		return best, Verdict{Finding: matches, Why: "The proven best policy is the printed one in every state."}, nil
	case same(worth.Objective, best.Objective):
		return best, Verdict{Finding: matches, Why: "The printed policy ties with the computed one, which would " + view.FormatList(changed) + "."}, nil
	}
	return best, Verdict{Finding: differs, Why: fmt.Sprintf("The proven best policy would %s. The printed one has an objective of %s, against %s.",
		view.FormatList(changed), view.FormatNumber(worth.Objective), view.FormatNumber(best.Objective))}, nil
}

func figuresOf(s risk.Summary) []any { return []any{s.Objective, s.Mean, s.CVaR, s.VaR, s.Worst} }

func (j *job) table5() (Verdict, error) {
	five, six := j.printedPolicies()
	_, verdict, err := j.besideOptimum("table5.csv", five)
	if err != nil {
		return Verdict{}, err
	}
	closed, errClosed := j.evaluate(five)
	open, errOpen := j.evaluate(six)
	study, err := j.simulate()
	if err := cmp.Or(errClosed, errOpen, err); err != nil {
		return Verdict{}, err
	}
	last := len(study.Times) - 1
	gain, change := j.Covid.Model.Sense.Signed(closed.Objective-open.Objective), study.Differences[1][cumulative]
	j.save("state3.csv", []string{"objective_gain", "days", "infections_change", "infections_change_low", "infections_change_high"},
		[][]any{{gain, days, change.Mean[last], change.Low[last], change.High[last]}})
	effect := "costs " + brief(-gain)
	if gain > 0 {
		effect = "gains " + brief(gain)
	}
	verdict.Why += fmt.Sprintf(" The paper leaves state 3 unexplained. Closing there, which is all that Table 5 adds to Table 6, %s in objective. "+
		"It changes the infections over %d days by %s, from %s, in percent of the population.",
		effect, days, view.FormatEstimate(change, last), brief(study.Curves[0][cumulative].Mean[last]))
	return verdict, nil
}

func (j *job) table6() (Verdict, error) {
	_, six := j.printedPolicies()
	best, verdict, err := j.besideOptimum("table6.csv", six)
	if err != nil {
		return Verdict{}, err
	}
	m := j.Covid.Model
	if verdict.Finding == matches && slices.Equal(greedy(m), six) {
		verdict.Why += " This is weak evidence. The rewards score actions, not health: taking the action with the best immediate reward already gives Table 6."
	}
	if healthy, sick := best.Policy[0].Value, best.Policy[m.NumStates()-1].Value; m.Sense.Signed(sick-healthy) > 0 {
		verdict.Why += fmt.Sprintf(" By these rewards 9%% sick is worth more than 0%% sick: %s against %s.", brief(sick), brief(healthy))
	}
	agreeing, tried := 0, 0
	for _, lambda := range []float64{0, 0.25, 0.5, 0.75, 1} {
		for _, alpha := range []float64{0.5, 0.8, 0.9} {
			r, err := j.solve(m, risk.Criterion{Lambda: lambda, Alpha: alpha})
			if err != nil {
				return Verdict{}, err
			}
			if tried++; slices.Equal(r.Plan.Policy, six) {
				agreeing++
			}
		}
	}
	j.section.AddTextf("The paper gives no λ or α. Table 6 is the best policy in %d of %d settings, with λ from 0 to 1 and α from 0.5 to 0.9.", agreeing, tried)
	return verdict, nil
}

// greedy takes the action with the best mean reward, and looks no further.
func greedy(m *mdp.Model) mdp.Policy {
	policy, reward := m.FirstActions(), m.Mean().Outcomes[0].Reward
	for s := range policy {
		first, end := m.Pairs(s)
		policy[s] += int32(floats.MaxIdx(reward[first:end]))
	}
	return policy
}
