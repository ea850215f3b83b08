package reproduce

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/datasets"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// solve gives a proven optimum: no verdict may rest on less.
func (j *job) solve(m *mdp.Model, c risk.Criterion) (*solver.Result, error) {
	r, err := solver.Solve(j.ctx, solver.Problem{Model: m, Risk: c}, solver.Options{Threads: j.Threads})
	if err == nil && r.Status != solver.Optimal {
		return nil, fmt.Errorf("the policy is %s", view.DescribeStatus(r))
	}
	return r, err
}

func (j *job) evaluate(policy mdp.Policy) (*solver.Evaluation, error) {
	return solver.Evaluate(j.ctx, solver.Problem{Model: j.Covid.Model, Risk: j.Risk}, mdp.Plan{Policy: policy})
}

// ErrCloseAction reports a table in which it is not known which action closes.
var ErrCloseAction = errors.New("it is not known which action closes")

// PrepareCovid checks that the paper's policies apply to m, and names its two actions close and open. The action
// that closes is closeAction, an id or a name. If that is empty it is the one named close, or else action 0,
// provided that the rewards agree.
func PrepareCovid(m *mdp.Model, closeAction string) error {
	const shape = "the paper's table has the states 0 to 9, each with two actions"
	if m.NumStates() != len(datasets.Table6()) || len(m.Actions.IDs) != 2 {
		return fmt.Errorf("it has the states %s and the actions %s, but %s",
			view.FormatList(m.States.IDs), view.FormatList(m.Actions.IDs), shape)
	}
	for s, id := range m.States.IDs {
		if first, end := m.Pairs(s); id != strconv.Itoa(s) || end-first != 2 {
			return fmt.Errorf("it has a state %q with %s, but %s", id, view.Pluralize(end-first, "action"), shape)
		}
	}
	closing, err := findCloseAction(m, closeAction)
	if err != nil {
		return err
	}
	m.Actions.Names = []string{"open", "open"}
	m.Actions.Names[closing] = "close"
	return nil
}

func findCloseAction(m *mdp.Model, closeAction string) (int, error) {
	named := actionIndex(m, "close")
	if opening := actionIndex(m, "open"); named < 0 && opening >= 0 {
		named = 1 - opening
	}
	given := actionIndex(m, closeAction)
	switch {
	case closeAction == "" && named >= 0:
		return named, nil
	case closeAction == "" && m.Actions.IDs[0] != "0":
		return 0, fmt.Errorf("%w: the actions are %s", ErrCloseAction, view.FormatList(m.Actions.IDs))
	case closeAction == "" && !rewardsShowFirstActionCloses(m):
		return 0, fmt.Errorf("%w: by the paper's rewards closing pays less than opening in states 0 to 4 and more in "+
			"states 5 to 9, and action 0 does not", ErrCloseAction)
	case closeAction == "":
		return 0, nil
	case given < 0:
		return 0, fmt.Errorf("%w: there is no action %q, only %s", ErrCloseAction, closeAction,
			view.FormatList(m.Actions.IDs))
	case named >= 0 && named != given:
		return 0, fmt.Errorf("%w: the table's names make it %q, not %q", ErrCloseAction,
			m.Actions.IDs[named], closeAction)
	}
	return given, nil
}

// rewardsShowFirstActionCloses reports whether the first action pays less than the second over the states below
// 5% sick, and more over the others.
func rewardsShowFirstActionCloses(m *mdp.Model) bool {
	const firstClosedState = 5
	var advantageBelow, advantageAbove float64
	for _, outcome := range m.Outcomes {
		for s := range m.NumStates() {
			advantage := outcome.Weight * (outcome.Reward[m.Pair(s, 0)] - outcome.Reward[m.Pair(s, 1)])
			if s < firstClosedState {
				advantageBelow += advantage
			} else {
				advantageAbove += advantage
			}
		}
	}
	return advantageBelow < 0 && advantageAbove > 0
}

// actionIndex returns the action with this name, in any case, or else this id, or else −1.
func actionIndex(m *mdp.Model, name string) int {
	for a := range m.Actions.IDs {
		if strings.EqualFold(m.Actions.Name(a), name) {
			return a
		}
	}
	return slices.Index(m.Actions.IDs, name)
}

func convertPrintedPolicy(m *mdp.Model, actions []string) mdp.Policy {
	policy := make(mdp.Policy, len(actions))
	for s, name := range actions {
		policy[s] = int32(m.Pair(s, actionIndex(m, name)))
	}
	return policy
}

// printedPolicies gives Tables 5 and 6.
func (j *job) printedPolicies() (five, six mdp.Policy) {
	return convertPrintedPolicy(j.Covid.Model, datasets.Table5()), convertPrintedPolicy(j.Covid.Model, datasets.Table6())
}

func (j *job) actionName(pair int32) string {
	return j.Covid.Model.Actions.Name(int(j.Covid.Model.PairAction[pair]))
}

// same reports whether two objectives are within the gap of a proof.
func same(objective, best float64) bool {
	return math.Abs(best-objective) <= solver.DefaultGap*math.Abs(best)
}

func (j *job) assumptions(p *view.Document) {
	m, subject := j.Covid.Model, view.NewSubject(study.NewCase("the table", j.Covid))
	settings := []string{fmt.Sprintf("The paper gives no λ or α. Here they are %v and %v: %s.", j.Risk.Lambda, j.Risk.Alpha, subject.DescribeCriterion(j.Risk))}
	for _, line := range subject.DescribeProblem() {
		settings = append(settings, fmt.Sprintf("%s: %s.", line...))
	}
	if !j.Reconstructed {
		p.AddHeading("Your table")
		p.AddTextf("Deb's Tables 5 and 6, his figures and the comparison use the table that you gave. State k is read as k%% sick, action %s as close and action %s as open.",
			m.Actions.IDs[actionIndex(m, "close")], m.Actions.IDs[actionIndex(m, "open")])
		p.Add(view.Block{List: append(settings, j.Covid.Notes...)})
		return
	}
	p.AddHeading("What the reconstruction assumes")
	p.AddTextf("The table behind Deb's Tables 5 and 6 was not published. This one is rebuilt from his text and his printed rows, " +
		"and was not tuned to either table. It is no data on COVID-19. With the real table, run reproduce --data FILE.")
	p.Add(view.Block{List: datasets.CovidAssumptions()})
	p.AddTextf("This run used these settings.")
	p.Add(view.Block{List: settings})
}
