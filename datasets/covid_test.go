package datasets_test

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"robustmdp/datasets"
)

var updateCovid = flag.Bool("update-covid", false, "rewrite examples/covid.csv from its assumptions")

// The embedded table is exactly what datasets.CovidAssumptions describes.
func TestCovidFollowsItsAssumptions(t *testing.T) {
	const path, closed = "examples/covid.csv", 0
	printed, rng := printedMoves(t), rand.New(rand.NewPCG(2021, 0))
	table := bytes.NewBufferString("idstatefrom,idaction,idstateto,probability,reward,idoutcome\n")
	for outcome := range 10 {
		for state := range 10 {
			for action := range 2 {
				up, down := round(0.1+float64(0.4*rng.Float64())), round(0.1*rng.Float64())
				if action == closed {
					up, down = down, up
				}
				moves := map[int]float64{state: 1 - up - down}
				moves[min(state+1, 9)] += up
				moves[max(state-1, 0)] += down
				if kept, ok := printed[[3]int{state, action, outcome}]; ok {
					moves = kept
				}
				total := moves[state-1] + moves[state] + moves[state+1]
				for to := state - 1; to <= state+1; to++ {
					if p, ok := moves[to]; ok {
						fmt.Fprintf(table, "%d,%d,%d,%g,%g,%d\n", state, action, to, round(p/total), covidReward(state, to, action == closed), outcome)
					}
				}
			}
		}
	}
	if *updateCovid {
		if err := os.WriteFile(path, table.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	if embedded, err := datasets.Examples.ReadFile(path); err != nil || !bytes.Equal(embedded, table.Bytes()) {
		t.Errorf("%s is not the table that its assumptions give (%v)", path, err)
	}
}

func covidReward(from, to int, closed bool) float64 {
	switch {
	case closed == (from < 5):
		return -0.5
	case !closed && to > from:
		return -0.4
	}
	return 0
}

// round keeps six decimals, as the paper does.
func round(p float64) float64 { return math.Round(p*1e6) / 1e6 }

// printedMoves gives Tables 2 and 3 by state, action and outcome, and checks their rewards.
func printedMoves(t *testing.T) map[[3]int]map[int]float64 {
	moves := map[[3]int]map[int]float64{}
	for _, name := range []string{"printed/table2.csv", "printed/table3.csv"} {
		text, _ := datasets.Printed.ReadFile(name)
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		if err != nil || len(rows) != 13 {
			t.Fatalf("%s has %d rows: %v", name, len(rows), err)
		}
		for _, row := range rows[1:] {
			var x [6]float64
			for i := range x {
				x[i], _ = strconv.ParseFloat(row[i], 64)
			}
			key := [3]int{int(x[0]), int(x[1]), int(x[5])}
			if moves[key] == nil {
				moves[key] = map[int]float64{}
			}
			moves[key][int(x[2])] = x[3]
			if got := covidReward(key[0], int(x[2]), key[1] == 0); got != x[4] {
				t.Errorf("%s: row %v would pay %g", name, row, got)
			}
		}
	}
	return moves
}
