package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/solver"
	"robustmdp/solver/risk"
	"robustmdp/solver/store"
)

func init() { register(sweepCommand) }

// defaultLambdas is swept when neither --lambda nor --alpha lists anything.
var defaultLambdas = []float64{0, 0.25, 0.5, 0.75, 1}

type sweepRun struct {
	lambdas, alphas []float64
	frontier        bool
	share           store.Share
	directory       string // --out, where it names a folder of cells

	model  modelFlags
	solver solverFlags
	output outputFlags
}

func sweepCommand() *cobra.Command {
	var r sweepRun
	cmd := &cobra.Command{
		Use:   "sweep MODEL",
		Short: "Compare values of lambda and alpha, the weight and the level of CVaR",
		Long: `Solve a model for each pair of lambda and alpha, and show what caution costs, which
policies come out and where they differ. A list is numbers or FROM:TO:STEP ranges
with commas between. The time limit is for each cell.

With --out DIR each finished cell is kept there, so a sweep can be resumed, or
split among machines with --shard and then merged by a run without it.`,
		Example: `  robustmdp sweep sir-uncertain --lambda 0:1:0.1 --alpha 0.8,0.9
  robustmdp sweep sir-uncertain --frontier --alpha 0.9
  robustmdp sweep sir-uncertain --lambda 0:1:0.1 --shard 2/4 --out cells`,
		Args: modelArgument,
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd, args[0]) },
	}
	listFlag(cmd, &r.lambdas, "lambda", lambdaUsage+" (default 0:1:0.25, or one value for a list of alpha)")
	listFlag(cmd, &r.alphas, "alpha", alphaUsage+" (default the model's, or 0.9)")
	cmd.Flags().BoolVar(&r.frontier, "frontier", false,
		"find every lambda at which the best policy changes, for one alpha")
	shardFlag(cmd, &r.share, "solve only part K of N, into the folder --out")
	r.model.add(cmd)
	r.solver.add(cmd, &r.model)
	r.output.add(cmd)
	r.output.addReport(cmd)
	cmd.Flags().Lookup("out").Usage = "`path` of a result file such as sweep.csv, or of a directory for the cells"
	return cmd
}

func (r *sweepRun) run(cmd *cobra.Command, name string) error {
	if r.share.N > 0 && !isStdout(r.output.out) || namesFolder(r.output.out) {
		r.directory, r.output.out = r.output.out, ""
	}
	if err := r.checkFlags(); err != nil {
		return err
	}
	r.model.HeldOut = r.model.outcome == ""
	in, err := r.model.load(cmd, name)
	if err != nil {
		return err
	}
	if err := r.output.check(in.Files...); err != nil {
		return err
	}
	request := r.solver.newRequest(cmd, study.NewCase(r.model.title(name), in), &r.model, &r.output)
	if request.OutcomeCount() == 1 {
		notef(cmd, "there is one outcome, so lambda and alpha change nothing")
	}
	sweep, err := r.sweep(cmd, request)
	if err != nil {
		return err
	}
	v := view.NewSweep(sweep)
	if incomplete := v.DescribeIncomplete(); incomplete != "" && !r.output.onScreen() {
		notef(cmd, "%s", incomplete)
	}
	return r.output.write(cmd, views{
		table: textView(v.Summary), report: pageView(v.Page),
		csv: recordsView(v.Records), json: objectView(v.Object(r.model.loading)),
	})
}

func (r *sweepRun) checkFlags() error {
	switch {
	case r.frontier && r.lambdas != nil:
		return usagef("--frontier finds the values of lambda itself; drop --lambda")
	case r.frontier && len(r.alphas) > 1:
		return usagef("--frontier takes one alpha, not %d; run it once for each", len(r.alphas))
	case r.frontier && (r.share.N > 0 || r.directory != ""):
		return usagef("--frontier has no cells to share or keep in a folder; " +
			"drop --shard, and give --out a file such as frontier.csv")
	case r.share.N > 0 && r.directory == "":
		return usagef("--shard needs --out DIR, the folder in which all shards keep their cells")
	case len(r.lambdas)*len(r.alphas) > solver.MaxCells:
		return usagef("%d values of lambda by %d of alpha are too many: %w", len(r.lambdas), len(r.alphas),
			errTooManyCells)
	}
	return cmp.Or(r.solver.check(), r.output.check())
}

// grid lists the cells by α, then λ.
func (r *sweepRun) grid(own risk.Criterion) (grid []risk.Criterion) {
	lambdas, alphas := r.lambdas, r.alphas
	if alphas == nil {
		alphas = []float64{own.Alpha}
	}
	if lambdas == nil && len(alphas) > 1 {
		lambdas = []float64{own.Lambda}
	} else if lambdas == nil {
		lambdas = defaultLambdas
	}
	for _, alpha := range alphas {
		for _, lambda := range lambdas {
			grid = append(grid, risk.Criterion{Lambda: lambda, Alpha: alpha})
		}
	}
	return grid
}

func (r *sweepRun) sweep(cmd *cobra.Command, request study.Request) (*study.Sweep, error) {
	grid := r.grid(request.Risk)
	if r.frontier {
		line := startProgress("tracing the frontier", 0)
		defer line.stop()
		request.Problem.Risk, request.OnPhase = grid[0], line.describe
		return study.TraceFrontier(cmd.Context(), request)
	}
	grid = r.share.Of(grid)
	options, save := solver.SweepOptions{}, func(*solver.Result) error { return nil }
	if r.directory != "" {
		cells, known, err := r.openStore(cmd, request, grid)
		if err != nil {
			return nil, err
		}
		options.Known, save = known, cells.Save
	}
	line := startProgress("sweeping", len(grid)-len(options.Known))
	request.OnPhase, options.Finished = line.describe, func(result *solver.Result) error {
		line.add(1)
		view.SetRemarks(result)
		return save(result)
	}
	sweep, err := study.SweepGrid(cmd.Context(), request, grid, options)
	if line.stop(); err == nil && len(sweep.Cells) < len(grid) {
		notef(cmd, "interrupted: %d of the %d cells were not begun, and are left out", len(grid)-len(sweep.Cells),
			len(grid))
	}
	return sweep, err
}

// openStore returns the directory of cells, and the results that it has of the grid.
func (r *sweepRun) openStore(
	cmd *cobra.Command, request study.Request, grid []risk.Criterion,
) (*store.Store, []*solver.Result, error) {
	cells, err := store.Open(r.directory, request.Problem, request.Options, request.Origin)
	if err != nil {
		return nil, nil, usagef("--out: %w; name a folder that you may write to", err)
	}
	known, damaged, err := cells.Finished(grid)
	if errors.Is(err, store.ErrVersion) {
		err = usageError{err}
	}
	if err != nil {
		return nil, nil, err
	}
	for _, path := range damaged {
		notef(cmd, "%s is damaged, so its cell is solved again", path)
	}
	if others := cells.Others(); others > 0 {
		notef(cmd, "%s also holds %s of another model or other settings, which this sweep leaves alone", r.directory,
			view.Pluralize(others, "cell"))
	}
	notef(cmd, "%s has %d of the %s; %d left to solve", r.directory, len(known), view.Pluralize(len(grid), "cell"),
		len(grid)-len(known))
	return cells, known, nil
}
