// Package table reads and writes outcome tables: a row for each transition.
package table

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// A Set is the outcome tables of one model, and what its other files say about them.
type Set struct {
	FS                   fs.FS // nil for the disk
	Training, Test       string
	Weights, TestWeights string
	Final                string
	Terminal             []string // ids or names, or lists of them

	StateNames, ActionNames                          map[string]string // by id
	StateOrder, ActionOrder, OutcomeOrder, TestOrder []string          // ids to put first
}

// Load reads the tables and their weights.
func (t Set) Load(ctx context.Context, opts source.Options) (*source.Input, error) {
	in := &source.Input{Risk: risk.Default}
	b := &mdp.Builder{StateOrder: t.StateOrder, ActionOrder: t.ActionOrder, OutcomeOrder: t.OutcomeOrder}
	m, err := t.readTable(ctx, in, t.Training, b, opts)
	if err != nil {
		return nil, err
	}
	m.States.Names, m.Actions.Names = namesOf(m.States.IDs, t.StateNames), namesOf(m.Actions.IDs, t.ActionNames)
	if in.Model = m; m.Stages != nil {
		m.Original.Names = namesOf(m.Original.IDs, t.StateNames)
	}
	NoteLookalikes(in, t.Training)
	if t.Weights != "" && opts.Weights == "" {
		if err := in.ReadWeights(ctx, t.FS, t.Weights, m); err != nil {
			return nil, err
		}
	}
	if opts.Final != "" {
		err = in.ReadFinal(ctx, nil, opts.Final)
	} else if t.Final != "" {
		err = in.ReadFinal(ctx, t.FS, t.Final)
	}
	if err != nil {
		return nil, err
	}
	for _, path := range []string{t.Test, t.Weights, t.TestWeights, t.Final} {
		in.AddFile(t.FS, path)
	}
	if t.Test == "" || !opts.HeldOut {
		return in, nil
	}
	if in.Test, err = t.readTable(ctx, in, t.Test, &mdp.Builder{Like: m, OutcomeOrder: t.TestOrder}, opts); err != nil {
		return nil, err
	}
	if t.TestWeights != "" {
		err = in.ReadWeights(ctx, t.FS, t.TestWeights, in.Test)
	}
	return in, err
}

// readTable fills a builder from a file, and builds the model.
func (t Set) readTable(ctx context.Context, in *source.Input, path string, b *mdp.Builder, opts source.Options) (m *mdp.Model, err error) {
	l := &layout{path: path}
	if opts.Reward != "" {
		if l.reward, err = formula.Parse(opts.Reward); err != nil {
			return nil, &fault.Error{Option: "Reward", Cause: fmt.Sprintf("cannot read %.60q: %v", opts.Reward, err), Remedy: "a formula may hold " + formula.Grammar}
		}
	}
	if l.Reader, err = in.OpenCSV(ctx, t.FS, path, tableColumns(l.reward)); err != nil {
		return nil, err
	}
	defer l.Close()
	if err := l.check(b.Like, t.Weights != "" || opts.Weights != ""); err != nil {
		return nil, err
	}
	broken, err := l.addRows(b, opts.Threads)
	if err != nil {
		return nil, err
	}
	b.Discount, b.NoInitial, b.Sense, b.Measures = math.NaN(), true, l.sense, l.measures
	b.Threads, b.Normalize, b.L1 = opts.Threads, opts.Normalize, opts.L1
	b.Terminal = t.TerminalIDs(b, append(slices.Clip(t.Terminal), WholeOrList(b, opts.Terminal)...))
	m, err = b.Build()
	if bad := l.checkSums(b.LeastSum); bad != nil {
		return nil, bad
	}
	if err != nil {
		return nil, fault.Join(Explain(err, path, nil))
	}
	l.dropBroken(in, m, broken)
	if b.Normalized > 0 {
		in.Notef("%s: rescaled %d of the %d distributions, which did not sum to 1", path, b.Normalized, m.NumPairs()*len(m.Outcomes))
	}
	if b.Like == nil {
		noteEnds(in, path, b.Ends)
	}
	in.NoteUnended(l.Reader, path)
	return m, ctx.Err()
}

func noteEnds(in *source.Input, path string, ends []string) {
	const shown = 10
	var names []string
	for _, id := range ends[:min(len(ends), shown)] {
		names = append(names, fault.Quote(id))
	}
	if len(ends) > shown {
		names = append(names, fmt.Sprint("and ", len(ends)-shown, " more"))
	}
	if names != nil {
		in.Notef("%s: the process ends in states that have no rows and are not declared terminal: %s", path, strings.Join(names, ", "))
	}
}

// checkSums looks for outcomes or steps in a column of another name, which make
// every sum 2 or more. To normalise those would average them.
func (l *layout) checkSums(least float64) error {
	whole := math.Round(least)
	if len(l.Ignored) == 0 || whole < 2 || l.has("idoutcome") && (l.has("step") || math.Abs(least-whole) > whole*mdp.SumSlack) {
		return nil
	}
	cause := fmt.Sprintf("the probabilities of each state and action sum to %.9g or more", least)
	if !l.has("idoutcome") {
		cause = "there is no idoutcome column, and " + cause
	}
	return l.fail("", cause, fmt.Sprintf("if another column (%s) tells outcomes apart, name it idoutcome; if it is the time, name it step; and otherwise remove it", fault.Quote(strings.Join(l.Ignored, ", "))))
}

// SenseOf tells rewards from costs by the header. Held-out outcomes must agree with the training ones.
func SenseOf(r *csv.Reader, path string, training *mdp.Model) (mdp.Sense, error) {
	bad := &fault.Error{File: path, Line: r.HeaderLine}
	rewards, costs := r.Column("reward") >= 0, r.Column("cost") >= 0
	switch {
	case rewards && costs:
		bad.Cause, bad.Remedy = "the table has both a reward and a cost column", "keep reward to maximise or cost to minimise, and fold the other into it"
	case !rewards && !costs:
		bad.Cause, bad.Remedy = "the table has no reward or cost column", "add reward to maximise or cost to minimise"
	case training != nil && costs != (training.Sense == mdp.Minimize):
		bad.Cause, bad.Remedy = "the training outcomes have a "+training.Sense.Noun()+" column, and these do not", "use the same in both"
	case costs:
		return mdp.Minimize, nil
	default:
		return mdp.Maximize, nil
	}
	return 0, bad
}

// NoteLookalikes notes states, and actions, of in.Model that may be one id in two spellings.
func NoteLookalikes(in *source.Input, path string) {
	states, actions := in.Model.Distinct().IDs, in.Model.Actions.IDs
	in.Notes = slices.Concat(in.Notes, lookalikes(path, "states", states), lookalikes(path, "actions", actions))
}

// lookalikes notes the first two ids that differ only in case or in leading
// zeros. Natural order makes them neighbours.
func lookalikes(path, what string, ids []string) []string {
	for i := 1; i < len(ids); i++ {
		if strings.EqualFold(strings.TrimLeft(ids[i-1], "0"), strings.TrimLeft(ids[i], "0")) {
			return []string{fmt.Sprintf("%s: %s and %s look alike, but are read as two %s", path, fault.Quote(ids[i-1]), fault.Quote(ids[i]), what)}
		}
	}
	return nil
}

// namesOf lines names up with ids, as [mdp.Labels] holds them.
func namesOf(ids []string, byID map[string]string) []string {
	if len(byID) == 0 {
		return nil
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = byID[id]
	}
	return names
}
