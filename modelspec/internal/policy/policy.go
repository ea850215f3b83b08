// Package policy reads policy tables, from CSV or from the JSON of a result.
package policy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/mdp"
)

// Read reads a policy for m.
func Read(path string, m *mdp.Model) (mdp.Plan, error) {
	file, err := csv.OpenText(nil, path)
	if err != nil {
		return mdp.Plan{}, err
	}
	defer file.Close()
	p := &planReader{path: path, model: m, states: map[int]*source.Finder{}, spans: map[[2]float64]int32{}, actions: source.NewFinder("action", m.Actions)}
	text := bufio.NewReader(file)
	head, _ := text.Peek(text.Size())
	if head = bytes.TrimSpace(head); bytes.HasPrefix(head, []byte("{")) || strings.EqualFold(filepath.Ext(path), ".json") {
		err = p.readJSON(text)
	} else {
		err = p.readCSV(text)
	}
	if err != nil {
		return mdp.Plan{}, err
	}
	return p.plan()
}

// A policyRow is one row of a policy, as written.
type policyRow struct {
	State       jsonID   `json:"idstate"`
	Action      jsonID   `json:"idaction"`
	StateName   jsonID   `json:"state"`
	ActionName  jsonID   `json:"action"`
	Step        *float64 `json:"step"`
	Time        *float64 `json:"time"`
	Until       *float64 `json:"until"`
	Probability *float64 `json:"probability"`
}

// A jsonID is a string that may be written as a number.
type jsonID string

func (id *jsonID) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || data[0]-'0' <= 9 {
		*id = jsonID(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}

func (p *planReader) readCSV(text io.Reader) error {
	columns := csv.Columns{
		Optional: []string{"idstate", "idaction", "state", "action", "policy", "step", "probability"},
		Others:   true, KnownIDs: true,
	}
	r, err := csv.NewReader(context.Background(), text, p.path, columns)
	if err != nil {
		return err
	}
	state, action, stateName, actionName := r.Column("idstate"), r.Column("idaction"), r.Column("state"), r.Column("action")
	if action < 0 && actionName < 0 { // as papers head a printed policy
		actionName = r.Column("policy")
	}
	step, probability, time, until := r.Column("step"), r.Column("probability"), r.Column("time"), r.Column("until")
	for _, name := range r.Header {
		if meant := fault.Nearest(name, []string{"probability"}); (meant != "" || csv.Key(name) == "prob") && probability < 0 {
			return &fault.Error{File: p.path, Line: r.HeaderLine, Cause: "unknown column " + fault.Quote(name) + " (did you mean probability?)", Remedy: "rename it or remove it"}
		}
	}
	if max(state, stateName) < 0 || max(action, actionName) < 0 {
		return &fault.Error{
			File: p.path, Line: r.HeaderLine, Cause: "the header " + fault.Quote(strings.Join(r.Header, ",")) + " lacks idstate or idaction",
			Remedy: "a policy needs both columns",
		}
	}
	return r.Each(func(row *csv.Row) {
		id := func(column int) jsonID {
			if row.Empty(column) {
				return ""
			}
			return jsonID(row.BorrowID(column))
		}
		written := policyRow{State: id(state), Action: id(action), StateName: id(stateName), ActionName: id(actionName)}
		number := func(column int) *float64 {
			if column < 0 {
				return nil
			}
			return new(row.Number(column))
		}
		written.Step, written.Time, written.Until = number(step), number(time), number(until)
		if probability >= 0 {
			if written.Probability = new(math.NaN()); !source.IsBlank(string(id(probability))) {
				*written.Probability = source.Amount(row, probability, "probability")
			}
		}
		if !row.OK() {
			return
		}
		if err := p.add(written, row.Line); err != nil {
			row.Fail(err.Error(), policyRemedy)
		}
	})
}

const policyRemedy = "correct the row, or check that the policy is for this model"

func (p *planReader) readJSON(text io.Reader) error {
	data, err := io.ReadAll(text)
	if err != nil {
		return err
	}
	var result struct {
		Policy []policyRow `json:"policy"`
	}
	if err := json.Unmarshal(data, &result); err != nil || result.Policy == nil {
		bad := &fault.Error{File: p.path, Cause: `the JSON has no list of rows under "policy"`, Remedy: "use the whole of a result's JSON"}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			bad.Line, bad.Cause = 1+bytes.Count(data[:syntax.Offset], []byte("\n")), "the JSON is broken: "+err.Error()
		} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			bad.Cause = fmt.Sprintf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
		}
		return bad
	}
	for i, row := range result.Policy {
		if err := p.add(row, 0); err != nil && !p.fail(0, fmt.Sprintf("row %d of the policy: %v", i+1, err), policyRemedy) {
			break
		}
	}
	return fault.Join(p.faults)
}

// add resolves a row to choices.
func (p *planReader) add(row policyRow, line int) error {
	m, c := p.model, choice{line: int32(line), probability: 1}
	if row.State == "" && row.StateName == "" {
		return errors.New("idstate is empty")
	}
	if m.Rate == 0 && row.Step == nil { // in a table, time is in steps
		row.Step = row.Time
	}
	if m.Rate > 0 && row.Time != nil {
		if err := p.addTime(&c, *row.Time, row.Until); err != nil {
			return err
		}
	} else if row.Step != nil {
		if step := *row.Step; step < 0 || step >= math.MaxInt32 || step != math.Trunc(step) || m.Stages != nil && int(step) >= m.NumSteps() {
			return fmt.Errorf("step %v is not a whole number from 0 up, within the model's", step)
		}
		c.step, p.stepped = int32(*row.Step), p.stepped+1
	}
	p.rows, p.lastStep = p.rows+1, max(p.lastStep, c.step)
	if m.Stages == nil || row.Step != nil {
		return p.addAt(row, c, int(c.step))
	}
	// The row holds at every step that has its state.
	i, err := p.finder(-1).FindBoth(string(row.State), string(row.StateName))
	for step := 0; err == nil && step < m.NumSteps(); step++ {
		if _, absent := p.finder(step).Find(m.Original.IDs[i]); absent == nil {
			err = p.addAt(row, c, step)
		}
	}
	return err
}

// addTime numbers the times in the order in which they come, for now.
func (p *planReader) addTime(c *choice, time float64, until *float64) error {
	if until == nil || time < 0 || *until <= time {
		return errors.New("a row with a time from 0 up needs a later one under until")
	}
	span := [2]float64{time, *until}
	if _, seen := p.spans[span]; !seen {
		p.spans[span] = int32(len(p.spans))
	}
	c.step, p.stepped = p.spans[span], p.stepped+1
	return nil
}

// finder finds the states of a step, or for −1 of any.
func (p *planReader) finder(step int) *source.Finder {
	if p.model.Stages == nil {
		step = -1
	}
	if p.states[step] == nil && step < 0 {
		p.states[step] = source.NewFinder("state", p.model.Distinct())
	} else if p.states[step] == nil {
		p.states[step] = source.StateFinder(p.model, step)
	}
	return p.states[step]
}

func (p *planReader) addAt(row policyRow, c choice, step int) error {
	m, written := p.model, string(cmp.Or(row.Action, row.ActionName))
	state, err := p.finder(step).FindBoth(string(row.State), string(row.StateName))
	none := source.IsBlank(written) || written == "-1"
	if err != nil && none && strings.Trim(string(row.State), "0123456789") == "" { // CRAAM has a state for each gap in the ids
		return nil
	} else if err != nil {
		return err
	}
	first, _ := m.Stage(step)
	switch state += first; {
	case m.Terminal(state) && none:
		return nil
	case m.Terminal(state):
		return fmt.Errorf("state %s is terminal, so it has no action %s", p.stateID(state), fault.Quote(written))
	case written == "":
		return fmt.Errorf("state %s is not terminal, but its idaction is empty", p.stateID(state))
	}
	if row.Probability != nil {
		if c.probability = *row.Probability; !(c.probability >= 0) {
			return fmt.Errorf("the probability of action %s is missing or negative", fault.Quote(written))
		}
	}
	action, err := p.actions.FindBoth(string(row.Action), string(row.ActionName))
	if c.state, c.pair = int32(state), mdp.NoPair; err == nil {
		if c.pair = int32(m.Pair(state, action)); c.pair == mdp.NoPair {
			err = fmt.Errorf("state %s has no action %s", p.stateID(state), fault.Quote(written))
		}
	}
	if err == nil {
		p.choices = append(p.choices, c)
	} else if c.probability > 0 { // CRAAM lists every action of a state, gaps too
		return err
	}
	return nil
}
