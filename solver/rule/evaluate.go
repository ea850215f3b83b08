package rule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/budget"
	"robustmdp/internal/fault"
	"robustmdp/internal/parallel"
	"robustmdp/internal/rng"
	"robustmdp/internal/stats"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/sim"
)

const (
	// MaxRuns is the most runs, over all outcomes, behind one rule's figures.
	MaxRuns = 20_000_000
	// MinDefaultRuns runs over all outcomes miss an event of probability 1e-3 once in 22,000 times.
	MinDefaultRuns = 10_000
	// Precision is the relative error of the objective that the default runs aim for.
	Precision = 0.005

	// The work, as [EstimateRunWork] counts it, that may be spent to reach the precision, and
	// to decide a limit.
	precisionWork, limitWork = 1.5, 8.0
	// maxAutomaticRuns bounds the memory of an evaluation that chooses its own run count.
	maxAutomaticRuns = MaxRuns / 10
	// maxBatchRuns bounds the runs that a timeout discards.
	maxBatchRuns = 1 << 15
)

// Options say how to simulate. The zero value works.
type Options struct {
	Horizon float64 // in place of the model's
	Seed    uint64
	Runs    int // of each outcome; 0 means as many as the figures need
	Threads int // 0 means all cores

	Stream       uint64 // evaluations with different streams have independent runs
	DecideLimits bool   // with Runs 0, add runs until each limit is met or violated with confidence
	// Baseline, if not nil, gives the costs of some runs of the outcomes with those indices.
	// The criterion is then applied to the regret, which is the cost less the baseline.
	Baseline func(ctx context.Context, outcomes []int, keys []uint64) ([]float64, error)
}

// Validate checks the options against a model.
func (o Options) Validate(m *population.Model) error {
	if total := float64(o.Runs) * float64(len(m.Outcomes)); total > MaxRuns {
		cause := fmt.Sprintf("that makes %.0f runs over all outcomes, and the limit is %d", total, MaxRuns)
		return &fault.Error{Option: "Runs", Cause: cause, Remedy: "ask for fewer"}
	}
	return nil
}

// EstimateRunWork gives the work of one run, in nominal seconds of one core. It depends on the
// model alone, so that effort which is sized by it gives the same result on any machine.
func EstimateRunWork(s *sim.Simulator) float64 {
	const secondsPerMoveStep, overheadMoves, minSteps, stepsPerDecision = 4e-9, 2, 256, 2.5
	moves := overheadMoves
	for _, transition := range s.Transitions {
		stages := 1
		if transition.From != population.NoCell {
			stages = s.StageCount(transition.From)
		}
		moves += stages * s.Groups.Count()
	}
	steps := stepsPerDecision * float64(len(s.DecisionTimes))
	if s.Outcomes[0].Start == nil {
		steps *= s.Length / (s.Length - s.Start)
	}
	return secondsPerMoveStep * float64(moves) * max(steps, minSteps)
}

// Evaluate gives the figures of rules whose thresholds are fixed, on common random numbers.
// When ctx ends it uses the runs so far, of which there are always some.
func Evaluate(
	ctx context.Context, m *population.Model, c risk.Criterion, o Options, rules ...*Rule,
) ([]*Figures, error) {
	if err := o.Validate(m); err != nil {
		return nil, err
	}
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	e := &evaluation{model: m, criterion: c, options: o}
	for _, r := range rules {
		s, err := newRuleSampler(context.WithoutCancel(ctx), m, r, o.Horizon)
		if err != nil {
			return nil, err
		}
		e.samplers = append(e.samplers, s)
	}
	err := e.runFirstPass(ctx)
	if err == nil {
		err = e.addReplicates(ctx)
	}
	isStopped := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if err != nil && !isStopped {
		return nil, err
	}
	figures := make([]*Figures, len(rules))
	parallel.For(o.Threads, len(rules), func(i int) { figures[i] = e.summarize(e.samplers[i]) })
	for i := 1; i < len(rules); i++ {
		figures[i].Difference = e.subtract(figures[i], figures[0], e.samplers[i], e.samplers[0])
	}
	return figures, nil
}

// An evaluation holds the runs so far of some rules.
type evaluation struct {
	model     *population.Model
	criterion risk.Criterion
	options   Options
	samplers  []*ruleSampler

	outcomes       []int     // the indices of those that have runs: all, unless time ran out
	weights        []float64 // of those, summing to 1
	replicateCount int
	baseline       []float64 // laid out as a column
}

// A ruleSampler simulates one rule, and keeps a column of values for the cost and for each
// measure. Columns are laid out as in a [stats.Sample].
type ruleSampler struct {
	simulator *sim.Simulator
	workers   sync.Pool // of *samplerWorker
	columns   [][]float64
}

type samplerWorker struct {
	ensemble   *sim.Ensemble
	controller *Controller
}

func newRuleSampler(ctx context.Context, m *population.Model, r *Rule, horizon float64) (*ruleSampler, error) {
	compiled, err := Compile(r, m)
	if err = cmp.Or(err, r.Fixed()); err != nil {
		return nil, err
	}
	simulator, err := sim.NewSimulator(ctx, m, sim.Settings{Horizon: horizon, Readouts: compiled.Readouts})
	if err != nil {
		return nil, err
	}
	s := &ruleSampler{simulator: simulator, columns: make([][]float64, 1+len(m.Measures))}
	s.workers.New = func() any {
		controller, _ := compiled.NewController() // the rule is fixed
		return &samplerWorker{simulator.NewEnsemble(), controller}
	}
	return s, nil
}

// simulate gives the columns of some runs.
func (s *ruleSampler) simulate(ctx context.Context, runs []sim.Run, threads int) ([][]float64, error) {
	const minChunk = 16
	columns := make([][]float64, len(s.columns))
	for i := range columns {
		columns[i] = make([]float64, len(runs))
	}
	chunk := min(LaneCount, (len(runs)/(threads*minChunk)+1)*minChunk)
	return columns, parallel.Try(threads, (len(runs)+chunk-1)/chunk, func(index int) error {
		worker := s.workers.Get().(*samplerWorker)
		defer s.workers.Put(worker)
		first, end := index*chunk, min((index+1)*chunk, len(runs))
		err := SimulateRuns(ctx, s.simulator, worker.ensemble, runs[first:end], worker.controller.Decide)
		if err != nil {
			return err
		}
		copy(columns[0][first:], worker.ensemble.Costs())
		for i, column := range columns[1:] {
			copy(column[first:], worker.ensemble.Measure(i))
		}
		return nil
	})
}

// evaluationDomain keeps these runs' keys apart from those of any search.
const evaluationDomain = 1

// simulateBatch appends the runs with the given outcomes and replicate numbers to every column,
// or, after an error, to none.
func (e *evaluation) simulateBatch(ctx context.Context, outcomes, replicates []int) (err error) {
	runs, keys := make([]sim.Run, len(outcomes)), make([]uint64, len(outcomes))
	for i, w := range outcomes {
		keys[i] = rng.Key(e.options.Seed, evaluationDomain, e.options.Stream, uint64(w), uint64(replicates[i]))
		runs[i] = sim.Run{Outcome: &e.model.Outcomes[w], Key: keys[i]}
	}
	var baseline []float64
	if e.options.Baseline != nil {
		if baseline, err = e.options.Baseline(ctx, outcomes, keys); err != nil {
			return err
		}
	}
	batches := make([][][]float64, len(e.samplers))
	for i, s := range e.samplers {
		if batches[i], err = s.simulate(ctx, runs, e.options.Threads); err != nil {
			return err
		}
	}
	e.baseline = append(e.baseline, baseline...)
	for i, s := range e.samplers {
		for k := range s.columns {
			s.columns[k] = append(s.columns[k], batches[i][k]...)
		}
	}
	return nil
}

// runFirstPass gives each outcome its first runs. It visits the outcomes in random order, so
// that those it has reached at a timeout are a sample of them all.
func (e *evaluation) runFirstPass(ctx context.Context) (err error) {
	const minOutcomes = 32 // that are simulated whatever the time
	e.replicateCount = min(2, cmp.Or(e.options.Runs, 2))
	weights := e.model.Weights()
	order := rand.New(rand.NewPCG(e.options.Seed, 0)).Perm(len(weights))
	// An outcome of weight 0 adds nothing to a partial sample.
	slices.SortStableFunc(order, func(v, w int) int {
		return cmp.Compare(math.Ceil(weights[w]), math.Ceil(weights[v]))
	})
	graceCtx, cancel := budget.WithGrace(ctx, budget.StartGrace)
	defer cancel()
	done, batchCtx := 0, context.WithoutCancel(ctx)
	for done < len(order) {
		end := min(len(order), done+min(max(minOutcomes, 3*done), maxBatchRuns/e.replicateCount))
		var outcomes, replicates []int
		for _, w := range order[done:end] {
			for replicate := range e.replicateCount {
				outcomes, replicates = append(outcomes, w), append(replicates, replicate)
			}
		}
		if err = e.simulateBatch(batchCtx, outcomes, replicates); err != nil {
			break
		}
		done, batchCtx = end, graceCtx
	}
	if done > 0 {
		e.arrangeColumns(order[:done], weights)
	}
	return err
}

// arrangeColumns lays the first pass out by replicate and rising outcome.
func (e *evaluation) arrangeColumns(visited []int, weights []float64) {
	e.outcomes = slices.Sorted(slices.Values(visited))
	positions := make([]int, len(weights))
	for i, w := range visited {
		positions[w] = i * e.replicateCount
	}
	arrange := func(column []float64) (arranged []float64) {
		for replicate := 0; replicate < e.replicateCount && column != nil; replicate++ {
			for _, w := range e.outcomes {
				arranged = append(arranged, column[positions[w]+replicate])
			}
		}
		return arranged
	}
	e.baseline = arrange(e.baseline)
	for _, s := range e.samplers {
		for k := range s.columns {
			s.columns[k] = arrange(s.columns[k])
		}
	}
	for _, w := range e.outcomes {
		e.weights = append(e.weights, weights[w])
	}
	if e.isPartial() {
		floats.Scale(1/floats.Sum(e.weights), e.weights)
	}
}

func (e *evaluation) isPartial() bool { return len(e.outcomes) < len(e.model.Outcomes) }

// addReplicates adds runs of every outcome until there are enough.
func (e *evaluation) addReplicates(ctx context.Context) error {
	// Unequal weights need more runs for the same effective number.
	const maxWeightFactor = 10
	outcomeCount := len(e.outcomes)
	factor := min(floats.Dot(e.weights, e.weights)*float64(outcomeCount), maxWeightFactor)
	minimum := (int(math.Round(MinDefaultRuns*factor)) + outcomeCount - 1) / outcomeCount
	for target := cmp.Or(e.options.Runs, minimum); ; {
		for e.replicateCount < target {
			count := min(target-e.replicateCount, 2*e.replicateCount, max(1, maxBatchRuns/outcomeCount))
			var replicates []int
			for i := range count {
				replicates = append(replicates, slices.Repeat([]int{e.replicateCount + i}, outcomeCount)...)
			}
			if err := e.simulateBatch(ctx, slices.Repeat(e.outcomes, count), replicates); err != nil {
				return err
			}
			e.replicateCount += count
		}
		if e.options.Runs > 0 {
			return nil
		}
		const minGrowth = 1.05
		if target = e.countNeededReplicates(); float64(target) <= minGrowth*float64(e.replicateCount) {
			return nil
		}
	}
}

// countNeededReplicates extrapolates the errors so far, within the work that is allowed.
func (e *evaluation) countNeededReplicates() int {
	const spare = 1.1
	done, outcomeCount := float64(e.replicateCount), float64(len(e.outcomes))
	passWork := EstimateRunWork(e.samplers[0].simulator) * outcomeCount
	needed := done
	for _, s := range e.samplers {
		objective := e.sampleCriterion(s).EstimateObjective(e.criterion)
		if ratio := objective.HalfWidth95() / (Precision * math.Abs(objective.Mean)); ratio > 1 {
			needed = max(needed, min(spare*ratio*ratio*done, precisionWork/passWork))
		}
		if e.options.DecideLimits && DecideLimits(e.model.Measures, e.estimateMeasures(s)) == LimitsUndecided {
			needed = max(needed, min(2*done, limitWork/passWork))
		}
	}
	return int(min(needed, maxAutomaticRuns/outcomeCount))
}

// sampleCriterion gives what the criterion is applied to: the cost or the regret.
func (e *evaluation) sampleCriterion(s *ruleSampler) stats.Sample {
	costs := stats.Sample{Weights: e.weights, Values: s.columns[0]}
	if e.baseline == nil {
		return costs
	}
	return costs.Subtract(stats.Sample{Weights: e.weights, Values: e.baseline})
}
