package learn

import (
	"errors"
	"fmt"
	"math"
)

// ErrInvalid is wrapped by every error that a problem or its options cause.
var ErrInvalid = errors.New("cannot learn")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// A Method is a way to learn.
type Method string

// The methods.
const (
	QLearning  Method = "q"
	TwoStage   Method = "two-stage"
	ModelBased Method = "model-based"
)

// What a zero field of [Options] means.
const (
	DefaultSteps   = 1_000_000
	DefaultEpsilon = 0.3
)

// These defaults, like DefaultEpsilon, did best for error and loss together over
// epidemics, inventories, grids and random models, at discounts from 0.9 to 0.999.
const (
	// The step size halves after horizons/(1 − γ) visits, but never later than
	// longestHalving, so that it falls at discount 1 too.
	horizons       = 1.5
	longestHalving = 1500
	// The n-th value of a pair has a weight of about n^recency in its average,
	// which smooths the noise and still forgets the start.
	recency = 8
	// An absorbing pair gets this much of the steps that another gets.
	absorbingShare = 0.5
)

// Options say how to learn. The zero value gives the defaults.
type Options struct {
	Method Method // ModelBased if empty
	Steps  int    // samples in all; DefaultSteps if 0
	Seed   uint64

	// These three say how to wander. If none is set, ModelBased does not wander
	// at all, but samples each pair as often as its effect on the values deserves.
	Epsilon      *float64 // share of steps that take a random action; DefaultEpsilon if nil
	Episode      int      // most steps before a new start; 1 if 0
	RandomStarts bool     // draw each start, instead of taking the states in turn

	FirstStage    int // steps of TwoStage's first stage; if 0, a share that follows the size of the absorbing set
	SecondEpisode int // most steps of an episode in the second stage; Episode if 0

	StepSize StepSize
	Initial  Interval // each Q starts at a uniform draw from it, as a reward
	Last     bool     // give each pair's last Q, instead of an average of its recent ones

	// Watch sees the estimate of Q at the start and after each of Points equal
	// parts of the run. It must not keep q.
	Points int
	Watch  func(steps int, q []float64)

	// Progress is told of every further batch of steps.
	Progress func(steps int)
}

// An Interval is a range of numbers.
type Interval struct{ Low, High float64 }

// A StepSize gives the weight η of a new sample in Q. At most one field is set;
// with none, Visits follows from the discount.
type StepSize struct {
	Visits   float64 // c in η = c / (c − 1 + visits to the pair)
	Constant float64 // η
	Episodes bool    // η = 1e-4 + 0.4999·exp(−1e-4·episodes so far in the stage)
}

// Authors gives the settings of Carballo Lozano and Doncel, from their paper and
// their published code.
func Authors(method Method) Options {
	return Options{
		Method:        method,
		Steps:         1_000_000,
		Epsilon:       new(0.1),
		Episode:       2000,
		RandomStarts:  true,
		FirstStage:    35_000,
		SecondEpisode: math.MaxInt, // only absorption ends one
		StepSize:      StepSize{Episodes: true},
		Initial:       Interval{0, 10}, // costs from −10 to 0
		Last:          true,
	}
}

// Surveys reports whether the learner chooses the pairs to sample, with no episodes.
func (o Options) Surveys() bool {
	return (o.Method == ModelBased || o.Method == "") && o.Epsilon == nil && o.Episode == 0 && !o.RandomStarts
}

func (o Options) validate() error {
	size := o.StepSize
	switch {
	case o.Method != QLearning && o.Method != TwoStage && o.Method != ModelBased:
		return invalid("there is no method %q", o.Method)
	case min(o.Steps, o.Episode, o.FirstStage, o.SecondEpisode, o.Points) < 0:
		return invalid("a count of steps or points is negative")
	case o.Method == TwoStage && o.FirstStage >= o.Steps:
		return invalid("a first stage of %d steps leaves none of the %d for the second; shorten it or take more steps", o.FirstStage, o.Steps)
	case o.Epsilon != nil && !(*o.Epsilon >= 0 && *o.Epsilon <= 1):
		return invalid("epsilon is %v; it must be from 0 to 1", *o.Epsilon)
	case !(size.Constant >= 0 && size.Constant <= 1):
		return invalid("the step size is %v; it must be above 0 and at most 1", size.Constant)
	case size.Visits != 0 && !(size.Visits >= 1 && finite(size.Visits)):
		return invalid("the step size falls over %v visits; that must be 1 or more", size.Visits)
	case size.Visits > 0 && size.Constant > 0, size.Episodes && size.Visits+size.Constant > 0:
		return invalid("the step size has two rules; keep one")
	case !finite(o.Initial.High-o.Initial.Low) || o.Initial.Low > o.Initial.High:
		return invalid("the initial Q must be a range of finite numbers, the lower one first")
	}
	return nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// rule gives the step size as η = base / (1 + decay·(visits − 1)). With
// Episodes, the base changes as each one starts.
func (s StepSize) rule(discount float64) (base, decay float64) {
	switch {
	case s.Episodes:
		return 0, 0
	case s.Constant > 0:
		return s.Constant, 0
	case s.Visits > 0:
		return 1, 1 / s.Visits
	}
	return 1, max((1-discount)/horizons, 1.0/longestHalving)
}

func episodeStepSize(episodes int) float64 { return 1e-4 + 0.4999*math.Exp(-1e-4*float64(episodes)) }
