package sim

import (
	"cmp"

	"robustmdp/internal/formula"
	"robustmdp/internal/rng"
)

type walkPlan struct{ start, sd, reversion probe }

func (s *Simulator) planWalks() {
	for _, walk := range s.Walks {
		s.walks = append(s.walks, walkPlan{
			start:     s.compileGlobalProbe(walk.Start, 0, anyFinite),
			sd:        s.compileGlobalProbe(walk.SD, 0, nonNegative),
			reversion: s.compileGlobalProbe(walk.Reversion, 0, probability),
		})
	}
}

func (b *scheduleBuilder) addWalks() {
	for i, walk := range b.Walks {
		b.addPeriodic("the random walk "+walk.Name, 0, walk.Every, 1, func(at *stop, k int) {
			at.walks = append(at.walks, occurrence{i, k})
		})
	}
}

// startWalks gives each walk its value at time 0.
func (e *Ensemble) startWalks() error {
	for i := range e.simulator.walks {
		if err := e.evaluateChecked(&e.simulator.walks[i].start, 0, e.Walk(i)); err != nil {
			return err
		}
	}
	e.main.Stale |= formula.WithWalk
	return nil
}

// stepWalk replaces x by start + (1 − reversion)(x − start) + sd·z, with z standard normal.
func (e *Ensemble) stepWalk(step occurrence) error {
	plan, time := &e.simulator.walks[step.index], e.main.time
	starts, sds, reversions := e.getScratch(0), e.getScratch(1), e.getScratch(2)
	err := cmp.Or(
		e.evaluateChecked(&plan.start, time, starts),
		e.evaluateChecked(&plan.sd, time, sds),
		e.evaluateChecked(&plan.reversion, time, reversions))
	if err != nil {
		return err
	}
	values, salt := e.Walk(step.index), step.makeSalt(walkStream, 0)
	for run, x := range values {
		z := rng.NormalQuantile(drawUniform(e.main.Keys[run], salt))
		values[run] = starts[run] + (1-reversions[run])*(x-starts[run]) + sds[run]*z
	}
	e.main.Stale |= formula.WithWalk
	return nil
}

// Walk returns the value of one of the model's random walks in each run.
func (e *Ensemble) Walk(index int) []float64 { return e.getRow(e.simulator.plan.WalkRow + index) }
