package mdp_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"robustmdp/internal/ids"
	"robustmdp/internal/mdptest"
	"robustmdp/solver/mdp"
)

func ExampleBuilder() {
	b := mdp.Builder{Discount: 0.9, Sense: mdp.Minimize, Terminal: []string{"well"}}
	for outcome, cure := range map[string]float64{"mild": 0.5, "severe": 0.1} {
		b.Add(mdp.Transition{Outcome: outcome, From: "ill", Action: "wait", To: "well", Probability: cure, Reward: 1})
		b.Add(mdp.Transition{Outcome: outcome, From: "ill", Action: "wait", To: "ill", Probability: 1 - cure, Reward: 1})
		b.Add(mdp.Transition{Outcome: outcome, From: "ill", Action: "treat", To: "well", Probability: 1, Reward: 3})
	}
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.States.IDs, m.Actions.IDs, m.OutcomeIDs(), m.Initial)
	// Output: [ill well] [treat wait] [mild severe] [1 0]
}

// Rows are repeated, unlikely, or pay differently for the same move.
func TestBuilderAgainstSumsByHand(t *testing.T) {
	for seed := range 300 {
		rng := mdptest.Seeded(seed)
		ids := []string{"0", "1", "7", "400000", "999999999", "12345678901", "-2", "b2", "b10"}
		var rows []mdp.Transition
		for _, from := range ids {
			for _, action := range ids[rng.IntN(len(ids)):] {
				for _, outcome := range ids[:1+seed%3] {
					for i := range 1 + rng.IntN(mdptest.Pick(rng, 3, 40)) {
						rows = append(rows, mdp.Transition{
							From: from, Action: action, Outcome: outcome, To: mdptest.Pick(rng, ids...),
							Probability: mdptest.Pick(rng, rng.Float64(), float64(1-min(i, 1))), Reward: float64(rng.IntN(1 + seed%2*3)),
						})
					}
				}
			}
		}
		build := func(parts int) *mdp.Model {
			builders := make([]mdp.Builder, parts)
			for _, row := range rows {
				builders[rng.IntN(parts)].Add(row)
			}
			b := mdp.Builder{Normalize: true}
			for i := range builders {
				b.Merge(&builders[i])
			}
			m, err := b.Build()
			if err = errors.Join(err, m.Validate()); err != nil {
				t.Fatal(err)
			}
			return m
		}
		m := build(1)
		rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		if !reflect.DeepEqual(m, build(3)) {
			t.Fatalf("seed %d: the model depends on the order of rows", seed)
		}

		values := []float64{3, 1, 4, 15, 9, 26, 5, 35, 8}
		total, mass := map[[2]int]float64{}, map[[2]int]float64{}
		for _, row := range rows {
			pair := m.Pair(slices.Index(m.States.IDs, row.From), slices.Index(m.Actions.IDs, row.Action))
			key := [2]int{slices.Index(m.OutcomeIDs(), row.Outcome), pair}
			total[key] += row.Probability * (row.Reward + values[slices.Index(m.States.IDs, row.To)])
			mass[key] += row.Probability
		}
		for key := range total {
			if got, want := m.Outcomes[key[0]].Q(key[1], 1, values), total[key]/mass[key]; math.Abs(got-want) > 1e-12 {
				t.Fatalf("seed %d, %v: got %v, want %v", seed, key, got, want)
			}
		}
	}
}

func TestNaturalOrder(t *testing.T) {
	want := []string{"-10", "-2", "0", "0.25", "0.5", "7", "007", "10", "12345678901", "A", "a", "b", "S=2,I=9", "S=2,I=10", "S=10,I=0"}
	labels := slices.Clone(want)
	slices.Reverse(labels)
	for place, i := range ids.NaturalOrder(labels) {
		if labels[i] != want[place] {
			t.Errorf("place %d has %s, want %s", place, labels[i], want[place])
		}
	}
}

func TestBuilderFaults(t *testing.T) {
	step := func(from, to string, probability, reward float64) []mdp.Transition {
		return []mdp.Transition{{From: from, Action: "go", To: to, Probability: probability, Reward: reward}}
	}
	for name, c := range map[string]struct {
		builder mdp.Builder
		rows    []mdp.Transition
		want    error
	}{
		"empty":             {want: mdp.ErrEmpty},
		"NaN":               {rows: step("a", "a", math.NaN(), 0), want: mdp.ErrValue},
		"infinite reward":   {rows: step("a", "a", 1, math.Inf(1)), want: mdp.ErrValue},
		"nothing allowed":   {rows: step("a", "a", 1, math.Inf(-1)), want: mdp.ErrForbidden},
		"one edit":          {rows: step("well", "wel", 1, 1), want: mdp.ErrDeadEnd},
		"one swap":          {rows: step("well", "wlel", 1, 1), want: mdp.ErrDeadEnd},
		"other digits":      {rows: step("s12", "s1", 1, 1)},
		"nearly 1":          {rows: step("a", "a", 0.9999, 0)},
		"not nearly 1":      {rows: step("a", "a", 0.9998, 0), want: mdp.ErrSum},
		"nothing to scale":  {builder: mdp.Builder{Normalize: true}, rows: step("a", "a", 0, 0), want: mdp.ErrSum},
		"ending gains":      {rows: step("a", "end", 1, -1), want: mdp.ErrDeadEnd},
		"ending saves":      {builder: mdp.Builder{Sense: mdp.Minimize}, rows: step("a", "end", 1, 1), want: mdp.ErrDeadEnd},
		"ending is neutral": {rows: step("a", "end", 1, 0)},
		"declared":          {builder: mdp.Builder{Terminal: []string{"b"}}, rows: step("a", "b", 1, -1)},
		"wrongly declared":  {builder: mdp.Builder{Terminal: []string{"a"}}, rows: step("a", "b", 1, 1), want: mdp.ErrDeclared},
		"another case":      {rows: step("a", "A", 1, 1), want: mdp.ErrDeadEnd},
		"unknown start":     {builder: mdp.Builder{Initial: map[string]float64{"a": 1, "c": 1}}, rows: step("a", "a", 1, 1), want: mdp.ErrValue},
		"no weight":         {builder: mdp.Builder{Weights: map[string]float64{"0": 0}}, rows: step("a", "a", 1, 1), want: mdp.ErrValue},
	} {
		for _, row := range c.rows {
			c.builder.Add(row)
		}
		if _, err := c.builder.Build(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestBuilderInitialAndWeights(t *testing.T) {
	b := mdp.Builder{Terminal: []string{"a"}, Initial: map[string]float64{"b": 2}, Weights: map[string]float64{"x": 3, "y": 1}}
	for _, outcome := range []string{"y", "x"} {
		b.Add(mdp.Transition{From: "b", Action: "go", To: "a", Outcome: outcome, Probability: 1})
	}
	m, err := b.Build()
	if err != nil || !slices.Equal(m.Initial, []float64{0, 1}) || !slices.Equal(m.Weights(), []float64{0.75, 0.25}) {
		t.Errorf("got %+v, %v", m, err)
	}
}

// Row numbers mistaken for outcomes ask for rows² places, and ids are huge.
func TestBuilderMemoryFollowsRows(t *testing.T) {
	const rows = 20_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var b mdp.Builder
	for i := range rows {
		id := strconv.Itoa(999_999_999 - i)
		b.Add(mdp.Transition{From: id, Action: id, To: id, Outcome: id, Probability: 1})
	}
	_, err := b.Build()
	runtime.ReadMemStats(&after)
	if perRow := (after.TotalAlloc - before.TotalAlloc) / rows; !errors.Is(err, mdp.ErrUneven) || perRow > 2000 {
		t.Errorf("%d bytes a row; %v", perRow, err)
	}
}

func TestBuilderLimit(t *testing.T) {
	var b mdp.Builder
	for i := range mdp.MaxOutcomes + 1 {
		b.Add(mdp.Transition{From: "0", Action: "0", To: "0", Outcome: strconv.Itoa(i), Probability: 1})
	}
	if _, err := b.Build(); !errors.Is(err, mdp.ErrLimit) {
		t.Errorf("got %v", err)
	}
}
