package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"robustmdp/internal/budget"
	"robustmdp/internal/fault"
	"robustmdp/internal/parallel"
	"robustmdp/internal/rng"
	"robustmdp/solver/population"
)

const (
	// Without Options.Particles, replicates are added in batches, and each batch adds at least
	// batchGrowth of the particles so far.
	batchLength = 16
	batchGrowth = 0.5
	// baseSize is the smallest replicate of a batch, and the preferred one with Options.Particles.
	baseSize = 4096
	// targetESS is well above MinESS, since each continuation loses a few percent of the ancestors.
	targetESS = 300

	// With Options.Particles, the number of replicates is within these bounds if memory allows.
	minReplicates, maxReplicates = 8, 64
	// maxReplicateValues bounds a replicate's cells and constants, and so its memory.
	maxReplicateValues = 1 << 24

	minPilotSize = 512
	fallbackSize = 128
)

// A sampler decides which replicates to run, and runs them.
type sampler struct {
	*problem
	options     Options
	from        *Calibration // nil if there is none, or its rows have been revised
	revision    error
	checkpoints checkpointStore
	maxSize     int

	batchIndex, batchSize int // batchSize is that of the batch's first replicate
	proposal              *proposal
	needsPilot            bool // before the current batch starts a replicate at time 0
	isPilotStopped        bool // by its share of the time limit

	mutex       sync.Mutex // of the rest
	progress    Progress
	reusedCount int
}

func newSampler(ctx context.Context, m *population.Model, options Options) (*sampler, error) {
	if count := options.Particles; count != 0 && (count < MinParticles || count > MaxParticles) {
		return nil, &fault.Error{
			Option: "Particles", Cause: fmt.Sprintf("the number of particles is %d", count),
			Remedy: fmt.Sprintf("it must be from %d to %d", MinParticles, MaxParticles),
		}
	}
	p, err := newProblem(ctx, m, options.Until, options.Seed)
	if err != nil {
		return nil, err
	}
	if options.Threads <= 0 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	if options.Particles == 0 {
		options.TimeLimit = cmp.Or(options.TimeLimit, DefaultTimeLimit)
	}
	s := &sampler{problem: p, options: options, needsPilot: true}
	valueCount := 2*p.layout.CellCount + (len(m.Actions)+1)*len(m.Constants)
	s.maxSize = max(minStoredParticles, maxReplicateValues/valueCount)
	if from := options.From; from != nil {
		if s.revision, err = from.checkContinuation(m, p); err != nil {
			return nil, err
		}
		if s.revision == nil {
			s.from, p.layout.HistorySpacing = from, max(p.layout.HistorySpacing, from.layout.HistorySpacing)
		}
	}
	s.checkpoints = s.newCheckpointStore()
	return s, nil
}

func (s *sampler) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.options.TimeLimit <= 0 {
		return context.WithCancel(ctx)
	}
	return budget.New(s.options.TimeLimit).WithLimit(ctx)
}

// planFirstBatch lists the replicates to continue, or the first to start.
func (s *sampler) planFirstBatch() []job {
	total := s.options.Particles
	var jobs []job
	switch {
	case s.from != nil:
		for _, r := range s.from.replicates {
			jobs = append(jobs, job{index: r.Index, size: r.Share, earlier: r})
		}
	case total == 0:
		return s.planBatch(0, batchLength, baseSize)
	default:
		count := min(max(total/baseSize, minReplicates), maxReplicates)
		jobs = s.planBatch(0, max(count, (total+s.maxSize-1)/s.maxSize), 0)
	}
	for i := 0; total > 0 && i < len(jobs); i++ {
		jobs[i].size = max(1, (total+i)/len(jobs))
	}
	s.batchSize = jobs[0].size
	return jobs
}

func (s *sampler) planBatch(firstIndex, count, size int) []job {
	s.batchSize = min(size, s.maxSize)
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i] = job{index: firstIndex + i, size: s.batchSize}
	}
	return jobs
}

func (s *sampler) run(parent context.Context) (*Calibration, error) {
	ctx, cancel := s.withTimeLimit(parent)
	defer cancel()
	fallback, err := s.runFallback(parent)
	if err != nil {
		return nil, err
	}
	var finished, pooled []*replicate
	var summary Summary
	isComplete, isDegenerate := false, false
	for jobs := s.planFirstBatch(); !isComplete && ctx.Err() == nil; {
		batch, err := s.runBatch(ctx, jobs, nil)
		if err != nil {
			return nil, err
		}
		finished = append(finished, batch...)
		// A degenerate pool underestimates the evidence, so it serves only as a pilot.
		if isDegenerate && len(batch) >= minReplicates {
			pooled = nil
		}
		pooled = append(pooled, batch...)
		if len(batch) < len(jobs) {
			break
		}
		pool := newPool(pooled)
		summary = s.summarize(pool)
		isContinued := jobs[0].earlier != nil
		isComplete = s.options.Particles > 0 || hasCommonMisfit(batch) ||
			summary.IsResolved() && (isContinued || summary.FindMinESS() >= targetESS)
		if !isComplete {
			isDegenerate = summary.FindMinESS() < s.computeMinFitSize()
			jobs = s.planNextBatch(jobs, pool, isDegenerate)
			s.progress.ESS = summary.FindMinESS()
		}
	}

	status := Converged
	switch {
	case !isComplete && parent.Err() != nil:
		status = Interrupted
		if err := s.checkpoints.saveAll(finished); err != nil || len(pooled) == 0 {
			return nil, cmp.Or(err, parent.Err())
		}
	case !isComplete || s.isPilotStopped:
		if status = TimeLimit; len(pooled) == 0 {
			pooled = fallback
		}
	case !summary.IsResolved():
		status = Unconverged
	}
	return s.finish(newPool(pooled), status)
}

// planNextBatch chooses the size of the next replicates, and refits the proposal unless the pool is
// degenerate. Then runBatch resumes the pilot, with the larger size.
func (s *sampler) planNextBatch(previous []job, pool *pool, isDegenerate bool) []job {
	last := previous[len(previous)-1]
	size := max(baseSize, int(batchGrowth*float64(pool.countShares())/batchLength))
	if isDegenerate {
		size = max(size, 2*last.size)
	} else {
		s.proposal = fitProposal(pool.listAncestors())
	}
	s.batchIndex, s.needsPilot = s.batchIndex+1, isDegenerate
	return s.planBatch(last.index+1, batchLength, size)
}

// hasCommonMisfit reports whether no replicate got past some row, and at least half of them reached
// it. The cause is then that row, and not too few particles.
func hasCommonMisfit(batch []*replicate) bool {
	var rows []int
	for _, r := range batch {
		if r.hasParticles() {
			return false
		} else if r.Misfit != nil {
			rows = append(rows, r.Misfit.Row)
		}
	}
	slices.Sort(rows)
	return len(rows) > 0 && rows[len(rows)/2] == rows[len(rows)-1]
}

// runFallback runs one small replicate, for the case that the time limit lets no other finish.
func (s *sampler) runFallback(ctx context.Context) ([]*replicate, error) {
	if s.options.TimeLimit <= 0 || s.from != nil {
		return nil, nil
	}
	limited, cancel := budget.New(s.options.TimeLimit).WithAllowance(ctx)
	defer cancel()
	r, err := s.runJob(limited, job{size: fallbackSize}, fallbackStream)
	if limited.Err() != nil || err == nil && !r.hasParticles() {
		return nil, ctx.Err()
	}
	return []*replicate{r}, err
}

func (s *sampler) runShard(parent context.Context, shard Shard) (ShardResult, error) {
	ctx, cancel := s.withTimeLimit(parent)
	defer cancel()
	jobs := s.planFirstBatch()
	var own []job
	for i := shard.K - 1; i < len(jobs); i += shard.N {
		own = append(own, jobs[i])
	}
	batch, err := s.runBatch(ctx, own, s.checkpoints.save)
	return ShardResult{Replicates: len(own), Finished: len(batch), Reused: s.reusedCount, Total: len(jobs)}, err
}

// runBatch returns the replicates of those jobs that have a checkpoint or finish before ctx ends,
// in order. It passes each new one to save, unless that is nil.
func (s *sampler) runBatch(ctx context.Context, jobs []job, save func(*replicate) error) ([]*replicate, error) {
	for _, j := range jobs {
		s.progress.PlannedParticles += j.size
	}
	s.reportProgress(0, false)
	runPilotOnce := sync.OnceValue(func() error { return s.runPilot(ctx) })
	workCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	replicates := make([]*replicate, len(jobs))
	parallel.For(s.options.Threads, len(jobs), func(i int) {
		r := s.checkpoints.load(jobs[i])
		isReused := r != nil
		var err error
		if !isReused && jobs[i].earlier == nil {
			err = runPilotOnce()
		}
		if !isReused && err == nil {
			if r, err = s.runJob(workCtx, jobs[i], replicateStream); err == nil && save != nil {
				err = save(r)
			}
		}
		if err != nil {
			cancel(err)
			return
		}
		replicates[i] = r
		s.reportProgress(r.Size, isReused)
	})
	if err := context.Cause(workCtx); err != nil && !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) {
		return nil, err
	}
	return slices.DeleteFunc(replicates, func(r *replicate) bool { return r == nil }), nil
}

func (s *sampler) reportProgress(particleCount int, isReused bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.progress.FinishedParticles += particleCount; isReused {
		s.reusedCount++
	}
	if s.options.Progress != nil {
		s.options.Progress(s.progress)
	}
}

// runPilot adapts the proposal for the current batch. Every shard repeats it, with the same result.
func (s *sampler) runPilot(ctx context.Context) error {
	if !s.needsPilot {
		return nil
	}
	limited, cancel := budget.WithShare(ctx, budget.Pilot)
	defer cancel()
	key := rng.Key(s.seed, pilotStream, uint64(s.batchIndex))
	q, err := s.adaptProposal(limited, s.proposal, max(minPilotSize, s.batchSize), key)
	if s.proposal = q; err != nil && limited.Err() != nil {
		s.isPilotStopped, err = true, ctx.Err()
	}
	return err
}

func (s *sampler) runJob(ctx context.Context, j job, stream uint64) (*replicate, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &replicate{Index: j.index, Share: j.size, Size: j.size, LogEvidence: math.Inf(-1)}
	key := rng.Key(s.seed, stream, uint64(j.index))
	var initial *initialSample
	var err error
	if j.earlier == nil {
		initial, err = s.drawInitialSample(s.proposal, j.size, key)
	} else if r.Share = j.earlier.Share; j.earlier.hasParticles() {
		key = rng.Key(key, math.Float64bits(s.from.Until), math.Float64bits(s.until))
		initial, err = s.restoreSample(s.from, j.earlier, j.size, key)
	}
	if initial == nil {
		return r, err
	}
	return r, s.runFilter(ctx, r, initial, key)
}

// finish summarises the final pool.
func (s *sampler) finish(pool *pool, status Status) (*Calibration, error) {
	if len(pool.weights) == 0 {
		var latest *misfit
		for _, r := range pool.replicates {
			if r.Misfit != nil && (latest == nil || r.Misfit.Row > latest.Row) {
				latest = r.Misfit
			}
		}
		if latest == nil {
			return nil, ErrTimeLimit
		}
		return nil, s.newMisfitError(latest)
	}
	c := &Calibration{
		Summary: s.summarize(pool), Walks: s.summarizeWalks(pool), Revision: s.revision,
		ReusedReplicates: s.reusedCount, layout: s.layout, checkpointKey: s.checkpoints.key,
	}
	c.Status, c.Observations = status, s.summarizeFit(pool, s.from, s.options.Threads)
	for _, r := range pool.replicates {
		r.Predictions, r.Misfit = nil, nil
	}
	c.replicates = pool.replicates
	return c, nil
}
