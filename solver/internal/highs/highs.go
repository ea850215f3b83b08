// Package highs solves mixed-integer linear programs with the HiGHS shared
// library, which it opens on first use. It needs no C compiler.
package highs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Constants of highs_c_api.h.
const (
	statusError      = -1
	formatColumnwise = 1
	senseMinimize    = 1
	solutionFeasible = 2

	modelOptimal    = 7
	modelInfeasible = 8
	modelTimeLimit  = 13
	modelInterrupt  = 17

	callbackImproving = 4
	callbackInterrupt = 6
)

const progressInterval = 250 * time.Millisecond

// A Problem is to minimise Cost·x subject to Lower ≤ x ≤ Upper and
// RowLower ≤ Ax ≤ RowUpper, with at least one integer variable.
type Problem struct {
	Cost, Lower, Upper []float64
	Integer            []int32 // 1 for an integer column, else 0
	RowLower, RowUpper []float64

	// Column j of A has the entries First[j] ≤ k < First[j+1], each in its own row.
	First, Row []int32
	Value      []float64
}

// Settings tell HiGHS how to solve.
type Settings struct {
	Options  map[string]any // by their names in HiGHS
	Start    []float64      // a feasible value for every column, or nil
	Progress func(Result)   // called now and then on the caller's goroutine; may be nil
}

// A Result is what HiGHS has found, to within its tolerances.
type Result struct {
	X     []float64 // the best solution, or nil
	Bound float64   // no solution costs less; −Inf if HiGHS has no bound to stand by

	IsInfeasible bool
}

// A run is one call of Highs_run.
type run struct {
	ctx     context.Context
	columns int
	latest  atomic.Pointer[Result]
}

// Highs_destroy resets a scheduler that all instances share, so only the holder
// of turn may have an instance. The callback serves that holder, current.
var (
	turn    = make(chan struct{}, 1)
	current atomic.Pointer[run]
)

// Minimize solves a problem; calls in one process take turns. When the context
// ends it returns the result so far, at once and with no error. HiGHS does not
// look for an interrupt during presolve or an LP, so it may run on for a while
// in the background: leave the problem unchanged.
func Minimize(ctx context.Context, p *Problem, settings Settings) (Result, error) {
	lib, err := load()
	if err != nil {
		return Result{}, err
	}
	r := &run{ctx: ctx, columns: len(p.Cost)}
	r.latest.Store(&Result{Bound: math.Inf(-1)})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return *r.latest.Load(), nil
	}
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread() // the scheduler has state in thread-local storage
		defer runtime.UnlockOSThread()
		current.Store(r)
		done <- r.solve(lib, p, settings)
		current.Store(nil)
		<-turn
	}()
	for ticks := time.Tick(progressInterval); ; {
		select {
		case err := <-done:
			return *r.latest.Load(), err
		case <-ctx.Done():
			return *r.latest.Load(), nil
		case <-ticks:
			if settings.Progress != nil {
				settings.Progress(*r.latest.Load())
			}
		}
	}
}

func (r *run) solve(lib *library, p *Problem, settings Settings) error {
	h := lib.create()
	defer lib.destroy(h)
	if err := r.configure(lib, h, settings.Options); err != nil {
		return err
	}
	if lib.passMip(h, int32(len(p.Cost)), int32(len(p.RowLower)), int32(len(p.Value)), formatColumnwise, senseMinimize, 0,
		p.Cost, p.Lower, p.Upper, p.RowLower, p.RowUpper, p.First, p.Row, p.Value, p.Integer) == statusError {
		return errors.New("HiGHS refused the matrix")
	}
	if settings.Start != nil && (len(settings.Start) != r.columns || lib.setSolution(h, settings.Start, nil, nil, nil) == statusError) {
		return errors.New("HiGHS refused the starting solution")
	}
	failed := lib.run(h) == statusError

	result, solution := Result{X: r.latest.Load().X, Bound: math.Inf(-1)}, int32(0)
	if lib.intInfo(h, "primal_solution_status", &solution); solution == solutionFeasible {
		result.X = make([]float64, r.columns)
		lib.getSolution(h, result.X, nil, nil, nil)
	}
	status := lib.modelStatus(h)
	if !failed && (status == modelOptimal || status == modelTimeLimit || status == modelInterrupt) {
		lib.doubleInfo(h, "mip_dual_bound", &result.Bound)
	}
	result.IsInfeasible = !failed && status == modelInfeasible
	r.latest.Store(&result)
	if status == modelTimeLimit {
		<-r.ctx.Done() // the two clocks differ a little, and callers ask the context why we stopped
	}
	return nil
}

func (r *run) configure(lib *library, h uintptr, options map[string]any) error {
	lib.setOption(h, "output_flag", "false")
	if deadline, ok := r.ctx.Deadline(); ok {
		lib.setOption(h, "time_limit", fmt.Sprint(max(0, time.Until(deadline).Seconds())))
	}
	for name, value := range options {
		if lib.setOption(h, name, fmt.Sprint(value)) == statusError {
			return fmt.Errorf("HiGHS refused the option %s = %v", name, value)
		}
	}
	lib.setCallback(h, lib.callback, 0)
	lib.startCallback(h, callbackImproving)
	lib.startCallback(h, callbackInterrupt)
	return nil
}

// newCallback makes the HighsCCallbackType that records progress and passes on
// an interrupt. It reads items by name, as their layout changes between
// versions; user_interrupt is always the first field of HighsCallbackDataIn.
func newCallback(lib *library) uintptr {
	return purego.NewCallback(func(kind int32, _, out uintptr, interrupt *int32, _ uintptr) uintptr {
		r := current.Load()
		result := *r.latest.Load()
		if kind == callbackImproving {
			result.X = slices.Clone(unsafe.Slice(lib.callbackItem(out, "mip_solution"), r.columns))
		} else {
			result.Bound = *lib.callbackItem(out, "mip_dual_bound")
			if r.ctx.Err() != nil {
				*interrupt = 1
			}
		}
		r.latest.Store(&result)
		return 0 // Windows wants a result
	})
}
