package learn

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"robustmdp/internal/parallel"
	"robustmdp/solver/mdp"
)

// A study keeps every run's Q, so it limits the runs, and the runs times the pairs.
const (
	maxRuns  = 10_000
	maxCells = 50_000_000
)

// rounding, times the largest |Q*|, is how far from 0 a solved value may be
// that is really 0, and how far apart two that are really equal.
const rounding = 1e-12

// A Study is several runs of a learner on a model with one outcome. The learner
// sees only samples; the model serves to score it.
type Study struct {
	Model     *mdp.Model
	Absorbing []bool  // for TwoStage; nil means [AbsorbingSet]
	Options   Options // run i has the seed Options.Seed + i; Points asks for a curve; Watch is the study's own
	Runs      int     // 1 if 0
	Threads   int     // 0 means all cores
}

// A Report holds the scores of a study.
type Report struct {
	Runs        []Score
	Typical     int // the run with the median error; of two, the better
	Error, Loss Spread
	Curve       []Point

	Optimal   mdp.Policy
	Q         []float64 // Q*, by pair
	Return    float64   // of the optimal policy
	ZeroPairs int       // with Q* = 0, which the error leaves out
}

// A Score says how well one run did.
type Score struct {
	Result
	Seed     uint64
	Policy   mdp.Policy
	Error    float64 // mean over pairs of |Q − Q*| / |Q*|
	Loss     float64 // optimal return less the policy's; +Inf if, at discount 1, the policy has none
	Mistakes int     // states in which its action is not a best one
	curve    []Point
}

// A Spread summarises a figure over runs. Low and High are the quartiles.
type Spread struct {
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// A Point of a learning curve is the error after some steps.
type Point struct {
	Steps int
	Error Spread
}

// Run carries out the study. It gives the same report on any number of threads.
// If the context ends, it scores what has been learned, and starts no more runs.
func (s Study) Run(ctx context.Context) (*Report, error) {
	p, err := s.problem()
	if err != nil {
		return nil, err
	}
	threads := cmp.Or(s.Threads, runtime.GOMAXPROCS(0))
	key, err := newAnswerKey(ctx, s.Model, threads)
	if err != nil {
		return nil, err
	}
	scores := make([]Score, max(s.Runs, 1))
	err = parallel.Try(threads, len(scores), func(i int) (err error) {
		if o := s.Options; i == 0 || ctx.Err() == nil {
			o.Seed += uint64(i)
			scores[i], err = key.run(ctx, p, o)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Runs that were cut short do not belong in a median with longer ones.
	longest := slices.MaxFunc(scores, func(a, b Score) int { return a.Steps - b.Steps }).Steps
	return key.report(slices.DeleteFunc(scores, func(r Score) bool { return r.Steps < longest || r.Policy == nil })), nil
}

func (s Study) problem() (Problem, error) {
	if s.Model == nil || len(s.Model.Outcomes) != 1 {
		return Problem{}, invalid("a study needs a model with one outcome; choose one, or their mean")
	}
	if limit := min(maxRuns, max(1, maxCells/max(1, s.Model.NumPairs()))); s.Runs < 0 || s.Runs > limit {
		return Problem{}, invalid("%d runs are asked for; for this model the limit is %d", s.Runs, limit)
	}
	if err := s.Model.Validate(); err != nil {
		return Problem{}, invalid("%v", err)
	}
	p := Problem{Environment: Simulate(s.Model, 0), Discount: s.Model.Discount, Absorbing: s.Absorbing}
	if p.Absorbing != nil {
		return p, CheckClosed(s.Model, p.Absorbing)
	}
	if s.Options.Method == TwoStage {
		p.Absorbing = AbsorbingSet(s.Model)
	}
	return p, nil
}

// An answerKey is the exact solution of a model.
type answerKey struct {
	model     *mdp.Model
	policy    mdp.Policy
	values, q []float64
	tolerance float64
}

func newAnswerKey(ctx context.Context, m *mdp.Model, threads int) (*answerKey, error) {
	policy, values, err := solveClosely(ctx, m, threads)
	if unbounded(err) {
		return nil, invalid("%v", err)
	} else if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	key := &answerKey{model: m, policy: policy, values: values, q: make([]float64, m.NumPairs())}
	for pair := range key.q {
		key.q[pair] = m.Outcomes[0].Q(pair, m.Discount, values)
	}
	key.tolerance = rounding * floats.Norm(key.q, math.Inf(1))
	return key, nil
}

func (k *answerKey) run(ctx context.Context, p Problem, o Options) (Score, error) {
	score := Score{Seed: o.Seed}
	if o.Watch = nil; o.Points > 0 {
		o.Watch = func(steps int, q []float64) {
			score.curve = append(score.curve, Point{steps, Spread{Median: k.relativeError(q)}})
		}
	}
	r, err := Run(ctx, p, o)
	if err != nil {
		return score, err
	}
	score.Result, score.Policy, score.Error = *r, r.policy(k.model), k.relativeError(r.Q)
	for s, pair := range score.Policy {
		if pair != mdp.NoPair && k.q[pair] < k.q[k.policy[s]]-k.tolerance {
			score.Mistakes++
		}
	}
	score.Loss, err = k.loss(context.WithoutCancel(ctx), score.Policy)
	return score, err
}

func (k *answerKey) relativeError(q []float64) float64 {
	sum, pairs := 0.0, 0
	for pair, exact := range k.q {
		if math.Abs(exact) > k.tolerance {
			sum, pairs = sum+math.Abs((q[pair]-exact)/exact), pairs+1
		}
	}
	return sum / float64(max(pairs, 1))
}

func (k *answerKey) loss(ctx context.Context, policy mdp.Policy) (float64, error) {
	values := slices.Clone(k.values)
	err := k.model.Chain(0, mdp.Plan{Policy: policy}).Values(ctx, values)
	if unbounded(err) {
		return math.Inf(1), nil
	}
	floats.SubTo(values, k.values, values)
	if loss := floats.Dot(k.model.Initial, values); loss > k.tolerance {
		return loss, err
	}
	return 0, err
}

func (k *answerKey) report(runs []Score) *Report {
	r := &Report{Runs: runs, Optimal: k.policy, Q: k.q, Return: floats.Dot(k.model.Initial, k.values)}
	for _, exact := range k.q {
		if math.Abs(exact) <= k.tolerance {
			r.ZeroPairs++
		}
	}
	sorted := func(figure func(Score) float64) []float64 {
		figures := make([]float64, len(runs))
		for i, run := range runs {
			figures[i] = figure(run)
		}
		slices.Sort(figures)
		return figures
	}
	errs := sorted(func(s Score) float64 { return s.Error })
	r.Error, r.Loss = spreadOf(errs), spreadOf(sorted(func(s Score) float64 { return s.Loss }))
	r.Typical = slices.IndexFunc(runs, func(s Score) bool { return s.Error == errs[(len(errs)-1)/2] })
	for i, point := range runs[0].curve {
		r.Curve = append(r.Curve, Point{point.Steps, spreadOf(sorted(func(s Score) float64 { return s.curve[i].Error.Median }))})
	}
	return r
}

// spreadOf interpolates between sorted figures, as R and NumPy do by default.
func spreadOf(sorted []float64) Spread {
	quantile := func(p float64) float64 {
		whole, part := math.Modf(p * float64(len(sorted)-1))
		if part == 0 {
			return sorted[int(whole)]
		}
		return (1-part)*sorted[int(whole)] + part*sorted[int(whole)+1]
	}
	return Spread{Median: quantile(0.5), Low: quantile(0.25), High: quantile(0.75)}
}
