package store

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
)

// version1Key is the key of format version 1, which hashed a compiled spec's
// floats. It is "" for a problem that version 1 could not state.
func version1Key(p solver.Problem, o solver.Options) string {
	newer := func(o mdp.Outcome) bool { return o.Initial != nil }
	if p.Average || p.Limits != nil || p.Model != nil && p.Model.Limits != nil {
		return ""
	}
	if m := p.Model; m == nil || p.Rule != nil || p.Objective != "" && p.Objective != solver.Static || m.Stages != nil || m.Final != nil || m.Ambiguous() || m.Horizon > 0 || slices.ContainsFunc(m.Outcomes, newer) {
		return ""
	}
	if p.Duration > 0 {
		const rounding = 1e-9
		p.Horizon = int(math.Ceil(p.Duration * cmp.Or(p.Model.Rate, 1) * (1 - rounding)))
	}
	hash := sha256.New()
	w, m := bufio.NewWriter(hash), p.Model
	fmt.Fprintln(w, cmp.Or(o.Method, solver.Auto), cmp.Or(o.Gap, solver.DefaultGap), o.Randomized, p.Horizon, m.Discount, m.Sense)
	for _, labels := range []mdp.Labels{m.States, m.Actions} {
		writeTexts(w, labels.IDs...)
		writeTexts(w, labels.Names...)
	}
	writeNumbers(w, m.FirstPair)
	writeNumbers(w, m.PairAction)
	writeNumbers(w, m.Initial)
	for _, o := range m.Outcomes {
		writeTexts(w, o.ID)
		writeNumbers(w, []float64{o.Weight})
		writeNumbers(w, o.FirstArc)
		writeNumbers(w, o.Next)
		writeNumbers(w, o.Prob)
		writeNumbers(w, o.Reward)
	}
	w.Flush()
	return hex.EncodeToString(hash.Sum(nil))
}

// Each list and text comes after its length, so no two models give the same bytes.

// migrateSteps gives a spec's policy the times of its steps. Its bound was that of a
// chain in those steps, and holds for nothing in continuous time.
func migrateSteps(r *solver.Result, rate float64) {
	for step := range len(r.Plan.Steps) + 1 {
		r.Plan.Times = append(r.Plan.Times, float64(step)/rate)
	}
	r.Bound = -math.MaxFloat64
}
