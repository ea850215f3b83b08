package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"strings"
)

// scoreAgreement covers the noise in the script's score, and the bias of its fixed step.
const scoreAgreement = 0.02

// rules times the search for a city's thresholds, as a whole command, beside a script
// that tries every rule. The script's own simulator then scores the rule that we chose.
func (b *bench) rules(ctx context.Context) error {
	if _, _, err := execute(ctx, b.python, "-c", "import numba"); err != nil || !exists(b.city) {
		log.Printf("leaving out the rules: they need -city %q, and numba in -python %q", b.city, b.python)
		return nil //nolint:nilerr // an absent peer is no fault
	}
	folder := filepath.Join(b.scratch, "city")
	if _, _, err := execute(ctx, b.python, b.city, "write", folder, fmt.Sprint(b.seed)); err != nil {
		return err
	}
	solve := []string{b.robustmdp, "solve", filepath.Join(folder, "city.yaml"), "--format", "json"}
	ours, err := b.measure(ctx, solve...)
	if err != nil {
		return err
	}
	score := []string{b.python, b.city, "score", folder}
	for _, name := range []string{"close", "reopen", "warn", "relax"} {
		score = append(score, fmt.Sprint(ours.Thresholds[name]))
	}
	oneThread, errOne := b.measure(ctx, append(solve, "--threads", "1")...)
	every, errEvery := b.measure(ctx, b.python, b.city, "time", folder)
	scored, errScore := b.measure(ctx, score...)
	if err := errors.Join(errOne, errEvery, errScore); err != nil {
		return err
	}
	fmt.Fprintln(b.out, "| Whole process, s | One thread, s | Every rule, s | Ratio | Ratio, one thread | Objective | By the script |\n|"+strings.Repeat(" ---:|", 7))
	fmt.Fprintf(b.out, "| %.3g | %.3g | %.0f | %.0f× | %.0f× | %.4g | %.4g |\n", ours.wall.Seconds(), oneThread.wall.Seconds(), every.Seconds,
		every.Seconds/ours.wall.Seconds(), every.Seconds/oneThread.wall.Seconds(), ours.Objective, scored.Objective)
	if math.Abs(ours.Objective/scored.Objective-1) > scoreAgreement {
		return fmt.Errorf("answers disagree: the rule costs %v, but %v by the script", ours.Objective, scored.Objective)
	}
	return nil
}
