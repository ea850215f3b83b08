package table

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/mdp"
)

// Ending lists the columns that together say whether a row ends the process.
var Ending = []string{"done", "terminated", "truncated"}

// Aliases are the names that reinforcement learning libraries give to a transition's columns.
var Aliases = map[string]string{
	"state": "idstatefrom", "action": "idaction", "nextstate": "idstateto",
	"istruncated": "truncated", "truncation": "truncated", "timelimittruncated": "truncated",
}

// EndingSynonyms are what other programs call those.
var EndingSynonyms = map[string]string{"terminal": "done", "isterminal": "done", "isdone": "done", "absorbing": "done", "end": "done", "ended": "done", "ends": "done"}

// Ends gives the test of whether a row ends the process. Gym sets done when an episode terminates or is
// truncated by a time limit, and only the former is an end.
func Ends(r *csv.Reader) func(*csv.Row) bool {
	done, terminated, truncated := r.Column("done"), r.Column("terminated"), r.Column("truncated")
	isTruncated := func(row *csv.Row) bool { return !row.Empty(truncated) && row.Flag(truncated) }
	if terminated < 0 {
		return func(row *csv.Row) bool { return row.Flag(done) && !isTruncated(row) }
	}
	return func(row *csv.Row) bool {
		ends := row.Flag(terminated)
		if done >= 0 && row.Flag(done) != ends && (ends || !isTruncated(row)) {
			row.Fail("done and terminated disagree", "keep the one that says whether the process ends")
		}
		return ends
	}
}

func tableColumns(reward *formula.Formula) csv.Columns {
	columns := csv.Columns{
		Required: []string{"idstatefrom", "idaction", "idstateto"},
		Optional: slices.Concat([]string{"probability", "reward", "cost", "idoutcome", "step", "probability_low", "probability_high"}, Ending),
		Short:    slices.Concat([]string{"step", "reward", "cost"}, Ending),
		Truths:   Ending, Aliases: Aliases, Synonyms: EndingSynonyms, Numbers: true,
	}
	if reward != nil {
		columns.Optional = append(columns.Optional, reward.Names...)
	}
	return columns
}

// A layout says which columns of a table hold what.
type layout struct {
	*csv.Reader
	path     string
	sense    mdp.Sense
	reward   *formula.Formula // nil if it is a column
	measures []string
}

// fail gives a fault of the header.
func (l *layout) fail(code fault.Code, cause, remedy string) error {
	return &fault.Error{File: l.path, Line: l.HeaderLine, Cause: cause, Remedy: remedy, Code: code}
}

func (l *layout) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.Column(name) >= 0 })
}

// check sets the sense and the measures. Held-out outcomes have those of the training ones.
func (l *layout) check(training *mdp.Model, weighed bool) (err error) {
	switch low, high := l.has("probability_low"), l.has("probability_high"); {
	case low != high || low && l.has("probability"):
		return l.fail("", "the table has some of probability, probability_low and probability_high", "give the first alone, or both of the others")
	case !low && !l.has("probability"):
		return l.fail("", "the header "+fault.Quote(strings.Join(l.Header, ","))+" has no column probability", "add it, or probability_low and probability_high")
	case l.has("discount", "gamma"):
		return l.fail("", "the table has a column for the discount, but all rows have the same one", "remove it and give the discount beside the table; to end some rows' process, use a column done")
	case l.has("idoutcome") && l.has("weight", "weights") && training == nil && !weighed:
		return l.fail(fault.UnreadWeights, "the table has a weight column, but the outcomes would count as equally likely", "give the weights in a file of idoutcome and weight, or remove the column")
	}
	for _, name := range l.Header {
		key := csv.Key(name)
		paid := l.reward != nil && (key == "reward" || key == "cost" || l.reads(name))
		if paid || slices.Contains(l.Further, name) && (!l.has("idoutcome") || key != "weight" && key != "weights") {
			l.measures = append(l.measures, name)
		}
	}
	if training != nil {
		l.measures = slices.DeleteFunc(slices.Clone(training.Measures), func(name string) bool { return !l.has(name) })
	}
	if l.reward == nil {
		l.sense, err = SenseOf(l.Reader, l.path, training)
		if bad, ok := errors.AsType[*fault.Error](err); ok && training == nil {
			bad.Code = fault.WhichReward
		}
		return err
	}
	for _, name := range l.reward.Names {
		if !l.has(name) {
			return l.fail("", "the reward uses "+fault.Quote(name)+", which is no column", fault.Suggest(name, slices.Concat(l.measures, l.Ignored)))
		}
	}
	return nil
}

func (l *layout) reads(column string) bool {
	return l.reward != nil && slices.ContainsFunc(l.reward.Names, func(name string) bool { return l.Column(name) == l.Column(column) })
}

// addRows fills a builder. It gives, for each measure, a line where its cell is no number, or 0.
func (l *layout) addRows(b *mdp.Builder, threads int) (broken []atomic.Int64, err error) {
	from, action, to, outcome, step := l.Column("idstatefrom"), l.Column("idaction"), l.Column("idstateto"), l.Column("idoutcome"), l.Column("step")
	probability, low, high, paid := l.Column("probability"), l.Column("probability_low"), l.Column("probability_high"), l.Column(l.sense.Noun())
	ends, mayEnd, columns := Ends(l.Reader), l.has(Ending...), map[string]int{}
	var measured []int
	for _, name := range l.measures {
		measured = append(measured, l.Column(name))
	}
	for i := 0; l.reward != nil && i < len(l.reward.Names); i++ {
		columns[l.reward.Names[i]] = l.Column(l.reward.Names[i])
	}
	broken = make([]atomic.Int64, len(measured))
	var shares []*mdp.Builder
	err = l.Parallel(threads, func() func(*csv.Row) {
		const cacheLine = 16 // numbers: threads that write within one slow each other
		share, scratch := new(mdp.Builder), make([]float64, 2+len(measured)+cacheLine)
		shares = append(shares, share)
		return func(row *csv.Row) {
			var t mdp.Transition
			t.From, t.Action, t.To, t.Line = row.BorrowID(from), row.BorrowID(action), row.BorrowID(to), row.Line
			if probability >= 0 {
				t.Probability = source.Amount(row, probability, "probability")
			} else {
				t.Interval = scratch[:2]
				t.Interval[0], t.Interval[1] = source.Amount(row, low, "probability_low"), source.Amount(row, high, "probability_high")
			}
			if l.reward == nil {
				t.Reward = row.NumberOrInfinity(paid)
			} else if t.Reward = l.reward.Value(func(name string) float64 { return row.NumberOrInfinity(columns[name]) }); math.IsNaN(t.Reward) && row.OK() {
				row.Fail("the reward comes to no number on this row", "guard a division, as in a / max(b, 1)")
			}
			for i, column := range measured {
				x, ok := row.TryNumber(column)
				if t.Measures, scratch[2+i] = scratch[2:3+i], x; !ok && !math.IsInf(t.Reward, 0) {
					broken[i].CompareAndSwap(0, int64(row.Line))
				}
			}
			if outcome >= 0 {
				t.Outcome = row.BorrowID(outcome)
			}
			if step >= 0 {
				if t.Step = row.BorrowID(step); row.OK() && strings.Trim(t.Step, "0123456789") != "" {
					row.Fail("the step "+fault.Quote(t.Step)+" is not a whole number from 0 up", "number the steps from 0")
				}
			}
			if t.Done = mayEnd && ends(row); row.OK() {
				share.AddFrom(&t)
			}
			if share.Full() {
				row.Stop()
			}
		}
	})
	for _, share := range shares {
		b.Merge(share)
	}
	return broken, err
}

// dropBroken takes out the measures that some row has no number for.
func (l *layout) dropBroken(in *source.Input, m *mdp.Model, broken []atomic.Int64) {
	for i, name := range slices.Backward(l.measures) {
		if line := broken[i].Load(); line > 0 {
			in.Notef("%s:%d: %s is no number here, so that column is not totalled", l.path, line, fault.Quote(name))
			m.Measures = slices.Delete(slices.Clone(m.Measures), i, i+1)
			for w := range m.Outcomes {
				m.Outcomes[w].Measures = slices.Delete(m.Outcomes[w].Measures, i, i+1)
			}
		}
	}
	switch {
	case l.reward != nil:
		m.Optimised = l.reward.Text
	case len(m.Measures) > 0:
		m.Optimised = l.sense.Noun()
	default:
		m.Measures = nil
	}
}
