// Package observed reads logs of observed transitions.
package observed

import (
	"context"
	"fmt"
	"maps"
	"math"

	"robustmdp/internal/fault"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
	"robustmdp/solver/mdp"
	"robustmdp/solver/posterior"
	"robustmdp/solver/risk"
)

var (
	transitionColumns = []string{"idstatefrom", "idaction", "idstateto"}
	possibleColumns   = csv.Columns{
		Required: transitionColumns, Optional: append([]string{"reward", "cost"}, table.Ending...),
		Short: table.Ending, Truths: table.Ending, Aliases: table.Aliases,
	}
	logColumns = csv.Columns{
		Required: transitionColumns, Optional: append([]string{"reward", "cost", "count", "weight"}, table.Ending...),
		Short: table.Ending, Truths: table.Ending, Aliases: table.Aliases, Synonyms: logSynonyms(),
	}
)

func logSynonyms() map[string]string {
	synonyms := maps.Clone(table.EndingSynonyms)
	for _, name := range []string{"n", "freq", "frequency", "size"} { // what dplyr, R's table and pandas call a count
		synonyms[name] = "count"
	}
	synonyms["timeout"], synonyms["timeouts"] = "truncated", "truncated" // as in D4RL
	return synonyms
}

// possibleLines is added to the lines of the file of possible transitions, so
// that a fault's line also tells its file.
const possibleLines = csv.MaxLines

// Options are those of the front door, which converts its own.
type Options struct {
	Prior          float64
	Possible       string
	Discount       *float64
	Initial, Start string
	Terminal       []string
}

// Read reads a log and gives its posterior.
func Read(ctx context.Context, path string, opts Options) (*source.Input, *posterior.Posterior, error) {
	shared := source.Options{Discount: opts.Discount, Initial: opts.Initial, Start: opts.Start}
	if err := shared.Validate(); err != nil {
		return nil, nil, err
	}
	if !(opts.Prior >= 0 && opts.Prior <= posterior.MaxCount) {
		return nil, nil, &fault.Error{Cause: fmt.Sprintf("the prior is %v", opts.Prior), Remedy: fmt.Sprintf("it must be a count from 0 to %g, such as 1", posterior.MaxCount)}
	}
	in, log := &source.Input{Risk: risk.Default}, new(posterior.Log)
	sense, err := readObservations(ctx, in, path, log)
	if err == nil && opts.Possible != "" {
		err = readPossible(ctx, in, opts.Possible, sense, log)
	}
	if err != nil {
		return nil, nil, err
	}
	settings := posterior.Settings{Prior: opts.Prior, Discount: math.NaN(), Sense: sense, Closed: opts.Possible != ""}
	if opts.Discount != nil {
		settings.Discount = *opts.Discount
	}
	if len(opts.Terminal) > 0 {
		states := new(mdp.Builder) // to read the declarations as a table's are read
		for id := range log.Entered() {
			states.Add(mdp.Transition{From: id, To: id})
		}
		settings.Terminal = table.Set{}.TerminalIDs(states, table.WholeOrList(states, opts.Terminal))
	}
	p, err := log.Fit(settings)
	if err != nil {
		return nil, nil, explainFit(err, path, opts.Possible)
	}
	in.Model, p.Mean.Initial = p.Mean, nil
	table.NoteLookalikes(in, path)
	if opts.Initial != "" || opts.Start != "" {
		err = in.ChooseStart(ctx, shared)
	}
	return in, p, err
}

// readObservations uses one goroutine, so that each distinct transition is held once.
func readObservations(ctx context.Context, in *source.Input, path string, log *posterior.Log) (mdp.Sense, error) {
	r, err := in.OpenCSV(ctx, nil, path, logColumns)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	sense, err := table.SenseOf(r, path, nil)
	if err != nil {
		return 0, err
	}
	pay, count := r.Column(sense.Noun()), max(r.Column("count"), r.Column("weight"))
	if r.Column("count") >= 0 && r.Column("weight") >= 0 {
		return 0, &fault.Error{File: path, Line: r.HeaderLine, Cause: "the log has both a count and a weight column", Remedy: "keep the one that says how many observations a row stands for"}
	} else if r.Column("weight") >= 0 {
		in.Notef("%s: each row counts as its weight in observations, so small weights make wide posteriors", path)
	}
	if r.Column("probability") >= 0 && count < 0 {
		return 0, &fault.Error{
			File: path, Line: r.HeaderLine, Cause: "the file has a probability column, so it looks like a model and not a log",
			Remedy: "give a model to solve; if each row is one observation, remove that column",
		}
	}
	err = eachTransition(r, log, func(row *csv.Row, o posterior.Observation) posterior.Observation {
		if o.Reward, o.Count = row.Number(pay), 1; count >= 0 {
			o.Count = source.Amount(row, count, "count")
		}
		return o
	})
	in.NoteUnended(r, path)
	return sense, err
}

func readPossible(ctx context.Context, in *source.Input, path string, sense mdp.Sense, log *posterior.Log) error {
	r, err := in.OpenCSV(ctx, nil, path, possibleColumns)
	if err != nil {
		return err
	}
	defer r.Close()
	name := sense.Noun()
	if other := (1 - sense).Noun(); r.Column(other) >= 0 {
		return &fault.Error{File: path, Line: r.HeaderLine, Cause: fmt.Sprintf("the log has a %s column, and this file a %s column", name, other), Remedy: "use the same in both"}
	}
	pay := r.Column(name)
	return eachTransition(r, log, func(row *csv.Row, o posterior.Observation) posterior.Observation {
		if o.Line += possibleLines; !row.Empty(pay) {
			o.Reward = row.Number(pay)
		} else if row.OK() && !log.Has(o.From, o.Action, o.To) {
			row.Fail("this transition is not in the log, so its "+name+" is unknown", "give it in a "+name+" column")
		}
		return o
	})
}

// eachTransition adds each row to a log, once complete has read all but its ids.
func eachTransition(r *csv.Reader, log *posterior.Log, complete func(*csv.Row, posterior.Observation) posterior.Observation) error {
	from, action, to := r.Column("idstatefrom"), r.Column("idaction"), r.Column("idstateto")
	ends := table.Ends(r)
	return r.Each(func(row *csv.Row) {
		o := posterior.Observation{From: row.BorrowID(from), Action: row.BorrowID(action), To: row.BorrowID(to), Line: row.Line}
		if ends(row) {
			o.To = mdp.End
		}
		if o = complete(row, o); !row.OK() {
			return
		}
		if err := log.Add(o); err != nil {
			row.Fail(err.Error(), table.CheckColumns)
		}
	})
}

var fitRemedies = table.Remedies{
	posterior.ErrNeverLeft: {Remedy: "declare it terminal, list its transitions as possible, or remove the rows that enter it", Code: fault.NeverLeft},
	posterior.ErrUnseen:    {Remedy: "list it once, with a prior above 0, or remove it", Code: fault.Unseen},
}

// explainFit adds the file and a remedy to each fault of [posterior.Log.Fit].
func explainFit(err error, path, possible string) error {
	faults := table.Explain(err, path, fitRemedies)
	for _, e := range faults {
		if e.Line > possibleLines {
			e.File, e.Line = possible, e.Line-possibleLines
		}
	}
	return fault.Join(faults)
}
