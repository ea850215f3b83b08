package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/solver"
	"robustmdp/solver/trajectory"
)

func init() { register(simulateCommand) }

type simulateRun struct {
	runs     int
	singles  int
	location string
	settings trajectory.Settings
	model    modelFlags
	output   outputFlags
}

func simulateCommand() *cobra.Command {
	r := simulateRun{runs: 1000, singles: 3}
	cmd := &cobra.Command{
		Use:   "simulate MODEL --policy FILE|ACTION",
		Short: "Simulate policies, and plot their trajectories",
		Long: `Run one or several policies on common random numbers. For a spec it gives the
infected, new infections and cumulative infections over time; for a table, the
state and the reward. It gives means, quantiles and the first few runs.
Each run draws its outcome by weight, unless --outcome fixes one.

With --from, runs start from a calibration, and --format hubverse writes
quantile forecasts of the observations.`,
		Example: `  robustmdp solve sir-uncertain --lambda 0 --out bold.csv
  robustmdp solve sir-uncertain --lambda 1 --out cautious.csv
  robustmdp simulate sir-uncertain --policy bold.csv --policy cautious.csv --plot course.png`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	r.model.addPolicies(cmd, "to simulate; repeat it to compare several with the first")
	countFlag(cmd, &r.runs, "runs", "runs to average")
	wholeFlag(cmd, &r.singles, 0, "singles", "runs to give one by one as well, in CSV, JSON and the report")
	r.model.addHorizon(cmd, "length of a run (default by the discount)")
	positiveFlag(cmd, &r.settings.Every, "every", "time between recorded points (default 1, or what suits the horizon)")
	flags.StringArrayVar(&r.settings.Show, "show", nil,
		"also follow this `list` of compartments, a table's states, or formulas such as H/beds")
	flags.BoolVar(&r.model.HeldOut, "test", false, "use the held-out outcomes")
	seedFlag(cmd, &r.settings.Seed)
	r.model.addCalibration(cmd)
	r.model.add(cmd)
	r.output.add(cmd, formatHubverse)
	flags.StringVar(&r.location, "location", "", "`name` or code for the location column of --format hubverse")
	flags.StringVar(&r.output.plot, "plot", "",
		"also draw the curves in this `file`, ending in ."+strings.Join(render.ChartFormats(), " or ."))
	r.output.addReport(cmd)
	return cmd
}

func (r *simulateRun) run(cmd *cobra.Command, name string) error {
	if r.location != "" && r.output.format != formatHubverse {
		return usagef("--location names a column of --format hubverse; add that format, or leave it out")
	}
	request, err := r.newRequest(cmd, name)
	if err != nil {
		return err
	}
	line := startProgress("simulating", r.runs)
	request.OnPhase, request.OnRuns = line.describe, line.add
	simulation, err := study.Simulate(cmd.Context(), request)
	if line.stop(); err != nil {
		return err
	}
	if simulation.Means != nil && request.IsSpec() && len(request.Epidemic.Infected) == 0 {
		notef(cmd, "no rate in %s shows contagion, so infections are not counted; "+
			"--show counts the arrivals in a compartment", name)
	}
	if err := simulation.Exact.Err; err != nil {
		notef(cmd, "the plot leaves out the returns in each outcome: %v", err)
	}
	v := view.NewSimulation(simulation)
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page),
		json:     func(w io.Writer) error { return objectView(v.Object())(w) },
		hubverse: recordsView(func() view.Records { return view.NewHubverseRecords(simulation.Forecast, r.location) }),
		csv:      func(w io.Writer) error { return render.WriteSimulationCSV(w, v) },
		plot:     func(w io.Writer) error { return render.WriteChart(w, v.Plot(), ending(r.output.plot)) },
	})
}

func (r *simulateRun) newRequest(cmd *cobra.Command, name string) (request study.SimulationRequest, err error) {
	in, err := r.model.loadChosen(cmd, name)
	if err != nil {
		return request, err
	}
	policies, err := selectPolicies(cmd, in)
	if err := cmp.Or(err, r.output.check(in.Files...)); err != nil {
		return request, err
	}
	settings := r.settings
	settings.Length, settings.Threads = r.model.Horizon, r.model.Threads
	settings.Quantities, settings.Show = in.Units.State != "", splitLists(settings.Show)
	return study.SimulationRequest{
		Case: study.NewCase(r.model.chosenTitle(name, in), in), Detail: r.output.detail(),
		Policies: nameByStem(policies), Settings: settings,
		RunCount: r.runs, SingleCount: r.singles, NeedsExact: r.output.plot != "",
		NeedsForecast: r.output.format == formatHubverse,
	}, nil
}

// splitLists cuts at each comma that is outside brackets and quotes.
func splitLists(lists []string) (items []string) {
	for _, list := range lists {
		depth, quoted := 0, false
		for _, item := range strings.FieldsFunc(list, func(r rune) bool {
			depth, quoted = depth+strings.Count("([", string(r))-strings.Count(")]", string(r)), quoted != (r == '"')
			return r == ',' && depth == 0 && !quoted
		}) {
			if unquoted, err := strconv.Unquote(item); err == nil {
				item = unquoted
			}
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// nameByStem names each policy after its file: by the stem, or by the whole path where
// stems are the same.
func nameByStem(policies []solver.Policy) []solver.Policy {
	stem := func(p solver.Policy) string { return strings.TrimSuffix(filepath.Base(p.Name), filepath.Ext(p.Name)) }
	named := slices.Clone(policies)
	for i, p := range policies {
		sharesStem := func(other solver.Policy) bool { return other.Name != p.Name && stem(other) == stem(p) }
		if stem(p) != "" && !slices.ContainsFunc(policies, sharesStem) {
			named[i].Name = stem(p)
		}
		if slices.ContainsFunc(policies[:i], func(other solver.Policy) bool { return other.Name == p.Name }) {
			named[i].Name += fmt.Sprintf(" (%d)", i+1)
		}
	}
	return named
}
