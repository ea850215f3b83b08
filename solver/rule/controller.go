package rule

import (
	"context"
	"slices"

	"robustmdp/solver/sim"
)

// A Controller drives an ensemble by a rule whose thresholds are fixed. The simulator's
// readouts must start with the [Compiled] ones. Each goroutine needs its own.
type Controller struct {
	chooser  *Chooser
	readings [][]float64 // by readout and run
	actions  []int32
}

// NewController reports an error unless the rule's thresholds are fixed.
func (c *Compiled) NewController() (*Controller, error) {
	if err := c.Fixed(); err != nil {
		return nil, err
	}
	return &Controller{chooser: c.NewChooser(), readings: make([][]float64, len(c.Readouts))}, nil
}

// ReadEnsemble resizes each of readings to the ensemble's runs, and fills it from that readout.
func ReadEnsemble(e *sim.Ensemble, readings [][]float64) {
	for i := range readings {
		readings[i] = slices.Grow(readings[i][:0], e.Len())[:e.Len()]
		e.ReadValues(i, readings[i])
	}
}

// Decide sets the actions of an ensemble that is at a decision time.
func (c *Controller) Decide(e *sim.Ensemble) error {
	ReadEnsemble(e, c.readings)
	c.actions = slices.Grow(c.actions[:0], e.Len())[:e.Len()]
	for first := 0; first < len(c.actions); first += LaneCount {
		end := min(first+LaneCount, len(c.actions))
		for i, reading := range c.readings {
			copy(c.chooser.Readings[i], reading[first:end])
		}
		c.chooser.ChooseActions(c.actions[first:end])
		for lane, action := range c.actions[first:end] {
			if action == Undecided && !e.Held(first+lane) {
				return c.chooser.NewFault(lane)
			}
		}
	}
	e.SetActions(c.actions)
	return nil
}

// SimulateRuns resets an ensemble to some runs, and simulates them to their end. decide is
// called at each decision time.
func SimulateRuns(
	ctx context.Context, s *sim.Simulator, e *sim.Ensemble, runs []sim.Run, decide func(*sim.Ensemble) error,
) error {
	if err := e.Reset(runs); err != nil {
		return err
	}
	for _, time := range s.DecisionTimes {
		if err := e.AdvanceTo(ctx, time); err != nil {
			return err
		}
		if err := decide(e); err != nil {
			return err
		}
	}
	return e.AdvanceTo(ctx, s.Length)
}
