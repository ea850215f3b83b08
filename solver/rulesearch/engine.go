package rulesearch

import (
	"context"
	"math"
	"sync"

	"robustmdp/internal/parallel"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
)

// The scores of a run are its cost, its changes of action, and then the engine's measures.
const (
	costScore = iota
	changesScore
	firstMeasureScore
)

// An engine simulates many candidates of a rule on common random numbers. Candidates that have
// acted alike so far share one path, which is copied when they differ. So whatever precedes the
// first decision is simulated once for a run.
type engine struct {
	rule      *rule.Rule
	simulator *sim.Simulator
	measures  []int // of the model
	threads   int
	horizon   float64
	runWork   float64   // see rule.EstimateRunWork
	workers   sync.Pool // of *worker
}

type worker struct {
	ensemble  *sim.Ensemble
	partition *partition
	readings  [][]float64
}

// A run is an outcome's index and the key of its random numbers.
type run struct {
	outcome int
	key     uint64
}

// A job is a run and the candidates to try on it, which must be rising.
type job struct {
	run
	candidates []candidate
}

// A jobResult has the scores of each path of a job, and says which path each candidate took.
type jobResult struct {
	offsets []int32 // by candidate, into scores
	scores  []float64
}

func (r *jobResult) getScore(position, score int) float64 {
	return r.scores[int(r.offsets[position])+score]
}

func newEngine(ctx context.Context, m *population.Model, r *rule.Rule, o Options, measures []int) (*engine, error) {
	compiled, err := rule.Compile(r, m)
	if err != nil {
		return nil, err
	}
	// Nil would track every measure.
	settings := sim.Settings{Horizon: o.Horizon, Readouts: compiled.Readouts, Measures: append([]int{}, measures...)}
	simulator, err := sim.NewSimulator(context.WithoutCancel(ctx), m, settings)
	if err != nil {
		return nil, err
	}
	e := &engine{
		rule: r, simulator: simulator, measures: measures, threads: o.Threads, horizon: o.Horizon,
		runWork: rule.EstimateRunWork(simulator),
	}
	e.workers.New = func() any {
		return &worker{simulator.NewEnsemble(), newPartition(compiled), make([][]float64, len(compiled.Readouts))}
	}
	return e, nil
}

// listLimitedMeasures gives the indices of the measures that have a limit.
func listLimitedMeasures(m *population.Model) (indices []int) {
	for i, measure := range m.Measures {
		if measure.Limit != nil {
			indices = append(indices, i)
		}
	}
	return indices
}

func (e *engine) countScores() int { return firstMeasureScore + len(e.measures) }

// sharingExponent gives the typical number of paths that candidates take on one run.
const sharingExponent = 0.75

func estimatePaths(candidateCount int) float64 {
	return math.Pow(float64(candidateCount), sharingExponent)
}

// estimateWork gives the nominal seconds that it takes to try some candidates on some runs.
func (e *engine) estimateWork(candidateCount, runCount int) float64 {
	return e.runWork * float64(runCount) * estimatePaths(candidateCount)
}

// countAffordable inverts estimateWork.
func (e *engine) countAffordable(work float64, runCount int) int {
	paths := max(0, work) / (e.runWork * float64(runCount))
	return int(min(math.Pow(paths, 1/sharingExponent), rule.MaxCandidates))
}

// scoreRuns tries the same candidates on each of some runs.
func (e *engine) scoreRuns(ctx context.Context, s *space, runs []run, candidates []candidate) ([]jobResult, error) {
	jobs := make([]job, len(runs))
	for i, r := range runs {
		jobs[i] = job{r, candidates}
	}
	return e.scoreJobs(ctx, s, jobs)
}

// scoreJobs gives a result for each job. No result depends on the other jobs or on the cache.
func (e *engine) scoreJobs(ctx context.Context, s *space, jobs []job) ([]jobResult, error) {
	// A chunk's paths fill the vector lanes and stay in the processor's cache.
	const chunkPaths, maxChunk, chunksPerThread = 512, 256, 3
	if len(jobs) == 0 {
		return nil, ctx.Err()
	}
	paths := estimatePaths(len(jobs[0].candidates))
	chunkCount := int(math.Ceil(float64(len(jobs)) / max(1, min(maxChunk, chunkPaths/paths))))
	if e.threads > 1 && chunkCount < chunksPerThread*e.threads { // an equal number for each thread
		chunkCount = (chunkCount + e.threads - 1) / e.threads * e.threads
	}
	chunkCount = min(chunkCount, len(jobs))
	results := make([]jobResult, len(jobs))
	return results, parallel.Try(e.threads, chunkCount, func(chunk int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		first, end := chunk*len(jobs)/chunkCount, (chunk+1)*len(jobs)/chunkCount
		simulate := func(jobs []job) ([]jobResult, error) { return e.simulateJobs(ctx, s, jobs) }
		scored, err := s.cache.scoreJobs(jobs[first:end], simulate)
		copy(results[first:], scored)
		return err
	})
}

func (e *engine) simulateJobs(ctx context.Context, s *space, jobs []job) ([]jobResult, error) {
	w := e.workers.Get().(*worker)
	defer e.workers.Put(w)
	p, runs := w.partition, make([]sim.Run, len(jobs))
	p.reset(s)
	for i, j := range jobs {
		runs[i] = sim.Run{Outcome: &e.simulator.Outcomes[j.outcome], Key: j.key}
		p.addList(j.candidates)
	}
	if err := rule.SimulateRuns(ctx, e.simulator, w.ensemble, runs, w.decide); err != nil {
		return nil, err
	}
	columns := [][]float64{costScore: w.ensemble.Costs(), changesScore: w.ensemble.Changes()}
	for _, measure := range e.measures {
		columns = append(columns, w.ensemble.Measure(measure))
	}
	results, pathCounts := make([]jobResult, len(jobs)), make([]int, len(jobs))
	for _, c := range p.classes {
		pathCounts[c.list]++
	}
	for i, j := range jobs {
		results[i] = jobResult{make([]int32, len(j.candidates)), make([]float64, 0, pathCounts[i]*len(columns))}
	}
	for path, c := range p.classes {
		result := &results[c.list]
		for _, m := range p.getMembers(c) {
			result.offsets[m.position] = int32(len(result.scores))
		}
		for _, column := range columns {
			result.scores = append(result.scores, column[path])
		}
	}
	return results, nil
}

// decide gives each action that some candidates choose a path of its own.
func (w *worker) decide(e *sim.Ensemble) error {
	rule.ReadEnsemble(e, w.readings)
	if err := w.partition.splitClasses(w.readings, e.Held); err != nil {
		return err
	}
	if len(w.partition.sources) > e.Len() {
		e.CopyRuns(w.partition.sources, nil)
	}
	e.SetActions(w.partition.actions)
	return nil
}
