package rule

import (
	"context"
	"fmt"

	"robustmdp/internal/fault"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
)

// A Policy is a table, or a rule whose thresholds are fixed.
type Policy struct {
	Name string
	Plan mdp.Plan
	Rule *Rule // in place of Plan
}

// Table gives a policy's plan on a table of states. The population is the one that was
// compiled, or nil for a table whose ids are numbers.
func (p Policy) Table(ctx context.Context, m *mdp.Model, people *population.Model) (mdp.Plan, error) {
	if p.Rule == nil {
		return p.Plan, nil
	}
	if err := p.Rule.Fixed(); err != nil {
		return mdp.Plan{}, err
	}
	table, err := CompileForTable(p.Rule, m, people)
	if err != nil {
		return mdp.Plan{}, err
	}
	policy, err := table.BuildPolicy(table.NewChooser())
	if err != nil {
		return mdp.Plan{}, err
	}
	return mdp.Plan{Policy: policy}, ctx.Err()
}

// A TableRule is a rule that is compiled for a table of states.
type TableRule struct {
	*Compiled
	Readings [][]float64 // by readout and state

	model *mdp.Model
}

// CompileForTable takes its models as [Policy.Table] does.
func CompileForTable(r *Rule, m *mdp.Model, people *population.Model) (*TableRule, error) {
	c, err := compile(r, m.Actions)
	if err != nil {
		return nil, err
	}
	table := &TableRule{Compiled: c, model: m}
	if people == nil {
		numbers, areNumbers := m.States.Numbers()
		for _, readout := range c.Readouts {
			if name := readout.Root.Name; name != StateName || !areNumbers {
				const format = "a rule for a table can read only %s, and only if the ids are numbers; this one reads %q"
				return nil, fmt.Errorf(format, StateName, name)
			}
			table.Readings = append(table.Readings, numbers)
		}
		return table, nil
	}
	meanings, err := c.resolveReadouts(people)
	for i := range meanings {
		values := make([]float64, m.NumStates())
		for state := range values {
			if !m.Terminal(state) {
				values[state] = people.InState(&meanings[i], state, &people.Outcomes[0], 0)
			}
		}
		table.Readings = append(table.Readings, values)
	}
	return table, err
}

// BuildPolicy applies the rule in every state, with the thresholds that fill the chooser's lanes.
func (t *TableRule) BuildPolicy(chooser *Chooser) (mdp.Policy, error) {
	m, policy := t.model, t.model.FirstActions()
	var buffer [LaneCount]int32
	for first := 0; first < len(policy); first += LaneCount {
		actions := buffer[:min(LaneCount, len(policy)-first)]
		for i, values := range t.Readings {
			copy(chooser.Readings[i], values[first:first+len(actions)])
		}
		chooser.ChooseActions(actions)
		for lane, action := range actions {
			state := first + lane
			if m.Terminal(state) {
				continue
			} else if action == Undecided {
				return nil, chooser.NewFault(lane)
			}
			if policy[state] = int32(m.Pair(state, int(action))); policy[state] == mdp.NoPair {
				const format = "the rule takes action %.80q in state %.80q, which has no such action"
				cause := fmt.Sprintf(format, m.Actions.Name(int(action)), m.States.IDs[state])
				return nil, &fault.Error{Cause: cause, Remedy: "add a step for that state"}
			}
		}
	}
	return policy, nil
}
