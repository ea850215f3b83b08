package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/ids"
	"robustmdp/internal/safefile"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

// Write writes an input as a folder, whole or not at all.
func Write(ctx context.Context, dir string, in *source.Input) error {
	in, writers := onOneClock(in), map[string]func(io.Writer) error{}
	for name, m := range map[string]*mdp.Model{trainingFile: in.Model, testFile: in.Test, trueFile: in.True} {
		if m != nil {
			writers[name] = func(w io.Writer) error { return table.Write(ctx, w, m) }
		}
	}
	for name, text := range map[string][]byte{
		parametersFile:  parametersText(in.Model, in.Risk),
		initialFile:     initialText(in),
		finalFile:       finalText(in.Model),
		weightsFile:     weightsText(in.Model),
		testWeightsFile: weightsText(in.Test),
		labelsFile:      labelsText(in),
	} {
		if text != nil {
			writers[name] = func(w io.Writer) error {
				_, err := w.Write(text)
				return err
			}
		}
	}
	if err := checkFolder(dir, slices.Collect(maps.Keys(writers)), in.Files); err != nil {
		return err
	}
	return safefile.WriteFolder(dir, writers)
}

// onOneClock gives a spec's training outcomes the steps of its held-out ones, where
// those are shorter, since a folder has one discount.
func onOneClock(in *source.Input) *source.Input {
	if in.Test == nil || in.Test.Rate <= in.Model.Rate {
		return in
	}
	same := *in
	same.Model = in.Model.Lazy(in.Model.Moves(1) / in.Test.Moves(1))
	same.Model.Rate = in.Test.Rate
	return &same
}

func checkFolder(dir string, names, inputs []string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	present, copies, err := listFolder(dir)
	if err != nil {
		return err
	}
	for _, path := range append(slices.Sorted(maps.Values(present)), copies...) {
		if slices.ContainsFunc(inputs, func(input string) bool { return safefile.Same(input, path) }) {
			return &fault.Error{File: path, Cause: "this input is in the folder to be written", Remedy: "choose another folder"}
		}
		if !slices.Contains(names, filepath.Base(path)) {
			return &fault.Error{File: path, Cause: "this file would be read as part of the new model", Remedy: "remove it, or choose another folder"}
		}
	}
	return nil
}

func parametersText(m *mdp.Model, criterion risk.Criterion) []byte {
	text := []byte("parameter,value\n")
	if !math.IsNaN(m.Discount) {
		text = appendShare(text, "discount", m.Discount)
	}
	text = appendShare(appendShare(text, "lambda", criterion.Lambda), "alpha", criterion.Alpha)
	if m.L1 > 0 {
		text = appendShare(text, "l1", m.L1)
	}
	if m.Horizon > 0 && m.Rate == 0 {
		text = appendShare(text, "horizon", m.Horizon)
	}
	for s, end := m.Stage(0); s < end; s++ {
		if m.Terminal(s) {
			text = fmt.Appendf(text, "terminal,%s\n", csv.Cell(m.States.IDs[s]))
		}
	}
	return text
}

func appendShare(text []byte, id string, x float64) []byte {
	return append(table.AppendNumber(append(append(text, csv.Cell(id)...), ','), x), '\n')
}

func initialText(in *source.Input) []byte {
	m := in.Model
	if m.Initial == nil {
		return nil
	}
	text, starts, written := []byte("idstate,probability\n"), []mdp.Outcome{{Initial: m.Initial}}, map[string]bool{}
	if m.Outcomes[0].Initial != nil {
		text, starts = append([]byte("idoutcome,"), text...), slices.Concat(m.Outcomes, cmp.Or(in.Test, m).Outcomes)
	}
	for _, o := range starts {
		for s, p := range o.Initial {
			if p == 0 || written[o.ID] {
				continue
			} else if o.ID != "" {
				text = append(append(text, csv.Cell(o.ID)...), ',')
			}
			text = appendShare(text, m.States.IDs[s], p)
		}
		written[o.ID] = true
	}
	return text
}

func finalText(m *mdp.Model) []byte {
	if m.Final == nil {
		return nil
	}
	text, written := []byte("idstate,value\n"), map[string]bool{}
	for s, id := range m.States.IDs {
		if !written[id] {
			text, written[id] = appendShare(text, id, m.Sense.Signed(m.Final[s])), true
		}
	}
	return text
}

// weightsText is nil where the weights are equal.
func weightsText(m *mdp.Model) []byte {
	if m == nil || slices.Min(m.Weights()) == slices.Max(m.Weights()) {
		return nil
	}
	text := []byte("idoutcome,weight\n")
	for w := range m.Outcomes {
		text = appendShare(text, m.Outcomes[w].ID, m.Outcomes[w].Weight)
	}
	return text
}

// labelsText lists the kinds of id of which the tables alone would lose
// something: names, an order that is not the natural one, or an unused id.
func labelsText(in *source.Input) []byte {
	m := in.Model
	text := appendLabels(nil, kindState, m.Distinct(), hasIsolatedState(m))
	text = appendLabels(text, kindAction, m.Actions, false)
	text = appendLabels(text, kindOutcome, mdp.Labels{IDs: m.OutcomeIDs()}, false)
	if in.Test != nil {
		text = appendLabels(text, kindTest, mdp.Labels{IDs: in.Test.OutcomeIDs()}, false)
	}
	if text == nil {
		return nil
	}
	return append([]byte("kind,id,name,order\n"), text...)
}

func appendLabels(text []byte, kind string, labels mdp.Labels, always bool) []byte {
	if !always && labels.Names == nil && slices.IsSorted(ids.NaturalOrder(labels.IDs)) {
		return text
	}
	for i, id := range labels.IDs {
		name := ""
		if labels.Names != nil {
			name = labels.Names[i]
		}
		text = fmt.Appendf(text, "%s,%s,%s,%d\n", kind, csv.Cell(id), csv.Cell(name), i+1)
	}
	return text
}

// hasIsolatedState reports whether some state would be on no row of the table.
func hasIsolatedState(m *mdp.Model) bool {
	entered := make([]bool, m.NumStates())
	for w := range m.Outcomes {
		for _, s := range m.Outcomes[w].Next {
			entered[s] = true
		}
	}
	for s := range entered {
		if m.Terminal(s) && !entered[s] {
			return true
		}
	}
	return false
}
