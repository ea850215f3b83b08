package view

import (
	"math"
	"time"
)

type learnedPair struct {
	State  string `json:"idstate"`
	Action string `json:"idaction"`
}

type learnedRun struct {
	Seed      uint64   `json:"seed"`
	Error     float64  `json:"error"`
	Loss      *float64 `json:"loss"`
	Mistakes  int      `json:"mistakes"`
	Unvisited int      `json:"unvisited"`
}

// Object has the medians of the error and the loss over the runs. The policy and its figures are those
// of the run with the median error.
func (l Learning) Object(loadTime time.Duration) Object {
	errors, losses, run := l.Scores.Error, l.Scores.Loss, l.MedianRun()
	fields := struct {
		resultFields
		Steps          int           `json:"steps"`
		Seed           uint64        `json:"seed"`
		Error          float64       `json:"error"`
		ErrorQuartiles [2]float64    `json:"error_quartiles"`
		Loss           *float64      `json:"loss"`
		LossQuartiles  [2]*float64   `json:"loss_quartiles"`
		Mistakes       int           `json:"mistakes"`
		ZeroPairs      int           `json:"zero_pairs"`
		Unvisited      int           `json:"unvisited"`
		UnvisitedPairs []learnedPair `json:"unvisited_pairs"`
		Absorbing      []string      `json:"absorbing,omitempty"`
		Runs           []learnedRun  `json:"runs"`
	}{
		resultFields: newResultFields(l.Result, loadTime), Steps: run.Steps, Seed: run.Seed,
		Error: errors.Median, ErrorQuartiles: [2]float64{errors.Low, errors.High},
		Loss: nullIfInfinite(losses.Median), LossQuartiles: [2]*float64{nullIfInfinite(losses.Low),
			nullIfInfinite(losses.High)},
		Mistakes: run.Mistakes, ZeroPairs: l.Scores.ZeroPairs,
		Unvisited: run.Unvisited, UnvisitedPairs: l.listUnvisitedPairs(), Absorbing: l.listAbsorbingStates(),
	}
	for _, r := range l.Scores.Runs {
		fields.Runs = append(fields.Runs, learnedRun{r.Seed, r.Error, nullIfInfinite(r.Loss), r.Mistakes, r.Unvisited})
	}
	return newPolicyObject(fields, l.Result.Policy)
}

func nullIfInfinite(x float64) *float64 {
	if math.IsInf(x, 0) {
		return nil
	}
	return &x
}

func (l Learning) listAbsorbingStates() (ids []string) {
	for state, isAbsorbing := range l.IsAbsorbing {
		if isAbsorbing {
			ids = append(ids, l.Model.States.IDs[state])
		}
	}
	return ids
}

// listPairs returns the ids of each pair of a state and an action.
func (l Learning) listPairs() (pairs []learnedPair) {
	m := l.Model
	for state, id := range m.States.IDs {
		for pair, end := m.Pairs(state); pair < end; pair++ {
			pairs = append(pairs, learnedPair{id, m.Actions.IDs[m.PairAction[pair]]})
		}
	}
	return pairs
}

func (l Learning) listUnvisitedPairs() []learnedPair {
	unvisited, visits := []learnedPair{}, l.MedianRun().Visits
	for i, pair := range l.listPairs() {
		if visits[i] == 0 {
			unvisited = append(unvisited, pair)
		}
	}
	return unvisited
}

// Records has the learned policy's rows.
func (l Learning) Records() Records { return l.PolicyRecords(l.Result.Policy) }

// CurveRecords has the quartiles of the error at each point of the learning curve.
func (l Learning) CurveRecords() Records {
	type row struct {
		Steps int    `csv:"steps"`
		Error number `csv:"error"`
		Low   number `csv:"error_low"`
		High  number `csv:"error_high"`
	}
	return newRecords(len(l.Scores.Curve), func(i int) row {
		point := l.Scores.Curve[i]
		return row{point.Steps, number(point.Error.Median), number(point.Error.Low), number(point.Error.High)}
	})
}

// QRecords has the learned and the exact action value of each pair.
func (l Learning) QRecords() Records {
	type row struct {
		State  label  `csv:"idstate"`
		Action label  `csv:"idaction"`
		Q      number `csv:"q"`
		Exact  number `csv:"exact"`
		Visits int    `csv:"visits"`
	}
	pairs, run, signed := l.listPairs(), l.MedianRun(), l.Model.Sense.Signed
	return newRecords(len(pairs), func(i int) row {
		learned, exact := number(signed(run.Q[i])), number(signed(l.Scores.Q[i]))
		return row{label(pairs[i].State), label(pairs[i].Action), learned, exact, run.Visits[i]}
	})
}
