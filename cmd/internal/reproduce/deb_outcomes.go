package reproduce

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"robustmdp/cmd/internal/view"
	"robustmdp/solver/mdp"
)

// outcomes solves each outcome alone, and scores its policy on all of them.
func (j *job) outcomes() (Verdict, error) {
	m := j.Covid.Model
	best, err := j.solve(m, j.Risk)
	if err != nil {
		return Verdict{}, err
	}
	rows := [][]any{append([]any{"all outcomes", j.closes(best.Plan.Policy), 0.0}, figuresOf(best.Summary)...)}
	worse, largest := 0, 0.0
	for w, outcome := range m.Outcomes {
		alone, err := j.solve(m.Only(w), j.Risk)
		if err != nil {
			return Verdict{}, err
		}
		worth, err := j.evaluate(alone.Plan.Policy)
		if err != nil {
			return Verdict{}, err
		}
		loss := 0.0
		if !same(worth.Objective, best.Objective) {
			worse, loss = worse+1, m.Sense.Signed(best.Objective-worth.Objective)
		}
		largest = max(largest, loss)
		rows = append(rows, append([]any{"outcome " + outcome.ID, j.closes(alone.Plan.Policy), loss}, figuresOf(worth.Summary)...))
	}
	j.section.AddTextf("Each outcome is solved as if it were certain. Its policy is then scored on all the outcomes, beside the policy chosen for all of them.")
	j.table("outcomes.csv", []string{"solved_for", "closes_in", "loss", "objective", "mean", "cvar", "var", "worst"}, rows)
	why := "The paper proposes this comparison and leaves it for later. "
	if worse == 0 {
		why += "Planning for many outcomes gains nothing here: the policy for any one of them is as good."
	} else {
		why += fmt.Sprintf("For %d of the %s, the policy for that one alone is worse than the policy for many, by up to %s in an objective of %s.",
			worse, view.Pluralize(len(m.Outcomes), "outcome"), brief(largest), brief(best.Objective))
	}
	return Verdict{Finding: notPrinted, Why: why}, nil
}

// closes lists the states in which a policy closes.
func (j *job) closes(policy mdp.Policy) string {
	var states []string
	for s, pair := range policy {
		if j.actionName(pair) == "close" {
			states = append(states, strconv.Itoa(s))
		}
	}
	return cmp.Or(strings.Join(states, " "), "none")
}
