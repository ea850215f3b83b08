package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	lambda, alpha = 0.5, 0.8

	// agreement is relative. Each of two solvers may stop 1e-6 from the optimum.
	agreement = 2e-6
)

// A row holds every solver's result for one model; nil for one that did not run.
type row struct {
	model                      string
	fileBytes                  float64
	ours, oneThread            *result
	baseline, highs, quantecon *result
	earlier, earlierOneThread  *result
}

// findPeers builds the baseline, and forgets the peers that cannot run.
func (b *bench) findPeers(ctx context.Context) error {
	if _, _, err := execute(ctx, b.robustmdp, "--version"); err != nil {
		return fmt.Errorf("%w; run `make build`, or set -robustmdp", err)
	}
	if source := b.baseline; exists(source) {
		b.baseline = filepath.Join(b.scratch, "baseline.exe")
		if _, _, err := execute(ctx, "go", "build", "-C", source, "-buildvcs=false", "-o", b.baseline); err != nil {
			return err
		}
	} else {
		b.baseline = ""
		log.Printf("leaving out the baseline: -baseline %q is not there", source)
	}
	const probe = "import importlib.util as u, sys; sys.exit(not u.find_spec('quantecon') or not u.find_spec('pandas'))"
	if _, _, err := execute(ctx, b.python, "-c", probe); err != nil || !exists(b.quantecon) {
		log.Printf("leaving out QuantEcon: it needs -quantecon %q, and quantecon and pandas in -python %q", b.quantecon, b.python)
		b.quantecon = ""
	}
	if b.highs {
		if _, _, err := execute(ctx, b.robustmdp, "solve", "table1", "--method", "milp"); err != nil {
			log.Println("leaving out HiGHS:", err)
			b.highs = false
		}
	}
	return nil
}

func (b *bench) compare(ctx context.Context, t tier, model string) (row, error) {
	r := row{model: filepath.Base(model), fileBytes: math.NaN()}
	folder, err := b.folder(ctx, model)
	if err != nil {
		return r, err
	}
	if info, err := os.Stat(filepath.Join(folder, "training.csv")); err == nil {
		r.fileBytes = float64(info.Size())
	}
	limit := b.proofLimit.String()
	if t.cutShort {
		limit = b.timeLimit.String()
	}
	if t.hasLimit {
		if folder, t.flags, err = b.addBindingLimit(ctx, folder); err != nil {
			return r, err
		}
	}
	shared := []string{"--lambda", fmt.Sprint(lambda), "--alpha", fmt.Sprint(alpha), "--time-limit", limit}
	solve := slices.Clip(slices.Concat([]string{b.robustmdp, "solve", folder, "--format", "json"}, shared, t.flags))
	if r.ours, err = b.measure(ctx, solve...); err != nil {
		return r, err
	}
	if r.oneThread, err = b.measure(ctx, append(solve, "--threads", "1")...); err != nil {
		return r, err
	}
	// A peer reads fewer kinds of file than we do, so its failure is only noted.
	peer := func(wanted bool, command ...string) *result {
		if !wanted {
			return nil
		}
		found, err := b.measure(ctx, command...)
		if err != nil {
			log.Println("a peer failed:", err)
		}
		return found
	}
	earlier, hasEarlier := slices.Concat([]string{b.earlier}, solve[1:]), b.earlier != "" && t.flags == nil
	r.earlier = peer(hasEarlier, earlier...)
	r.earlierOneThread = peer(hasEarlier, append(earlier, "--threads", "1")...)
	robust := r.ours.Method == "search"
	baseline := slices.Concat([]string{b.baseline}, shared, []string{folder})
	r.baseline = peer(robust && t.baseline && b.baseline != "", baseline...)
	r.highs = peer(robust && t.highs && b.highs, append(solve, "--method", "milp")...)
	r.quantecon = peer(!robust && t.flags == nil && b.quantecon != "", b.python, b.quantecon, folder)
	return r, nil
}

// agree checks that no solver's policy beats another's bound, so proven
// objectives are equal. QuantEcon gives no bound.
func (r row) agree() error {
	sign, slack := 1.0, agreement*math.Abs(r.ours.Objective)
	if r.ours.Sense == "min" {
		sign = -1
	}
	all := map[string]*result{
		"robustmdp": r.ours, "robustmdp on one thread": r.oneThread, "the earlier program": r.earlier,
		"the baseline": r.baseline, "HiGHS": r.highs,
	}
	for finder, found := range all {
		for prover, proof := range all {
			if found != nil && proof != nil && sign*(found.Objective-proof.Bound) > slack {
				return fmt.Errorf("answers disagree: %s reaches %v, past the bound %v of %s", finder, found.Objective, proof.Bound, prover)
			}
		}
	}
	if q := r.quantecon; q != nil && math.Abs(q.Objective-r.ours.Objective) > max(agreement, slack) {
		return fmt.Errorf("answers disagree: the objective is %v, but %v by QuantEcon", r.ours.Objective, q.Objective)
	}
	return nil
}

func (b *bench) startup(ctx context.Context) error {
	fmt.Fprintln(b.out, "| Command | Whole process, ms |\n| --- | ---:|")
	for _, args := range [][]string{{"--version"}, {"solve", "covid"}} {
		var walls []float64
		for range b.repeats {
			_, used, err := execute(ctx, append([]string{b.robustmdp}, args...)...)
			if err != nil {
				return err
			}
			walls = append(walls, float64(used.wall)/float64(time.Millisecond))
		}
		fmt.Fprintf(b.out, "| `%s` | %.1f |\n", strings.Join(args, " "), median(walls))
	}
	return nil
}
