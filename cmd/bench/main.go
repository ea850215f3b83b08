// Bench times robustmdp beside whichever peers are present, checks that their
// answers agree, and prints Markdown tables.
//
//	bench [flags] [MODEL...]
//
// A MODEL is a folder, or a name such as garnet-50-50-1 for datasets.Generate.
// With none, bench runs the tiers. Every solver runs as its own process, one at a
// time, at λ = 0.5, α = 0.8 and gap 1e-6. It exits 1 if any answers disagree.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"time"
)

// A bench holds the flags, and what was found from them.
type bench struct {
	robustmdp, earlier, baseline, quantecon, city, python string // a peer is empty if absent
	highs                                                 bool

	tiers, models, specs, data, write string
	seed                              uint64
	repeats                           int
	timeLimit, proofLimit             time.Duration

	scratch string
	out     io.Writer
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	b := bench{out: os.Stdout}
	flag.StringVar(&b.robustmdp, "robustmdp", "bin/robustmdp", "the `program` to time")
	flag.StringVar(&b.earlier, "earlier", "", "an earlier build of the `program`, to compare with")
	flag.StringVar(&b.specs, "specs", "", "further spec `files` for the simulator tier, separated by spaces")
	flag.StringVar(&b.baseline, "baseline", "", "source `folder` of the baseline search")
	flag.StringVar(&b.quantecon, "quantecon", "", "the `script` that times pandas and QuantEcon")
	flag.StringVar(&b.city, "city", "", "the `script` that writes a city, times every rule on it and scores one")
	flag.StringVar(&b.python, "python", "python3", "the `program` that runs those scripts")
	flag.BoolVar(&b.highs, "highs", true, "run --method milp on the small and hard tiers, and on given models")
	flag.StringVar(&b.tiers, "tiers", "simulator,rules,small,medium,hard,plain,large,startup",
		"`list` of tiers to run")
	flag.StringVar(&b.models, "models", "", "read the tiers' models from this `folder` instead of generating them")
	flag.StringVar(&b.data, "data", "", "`folder` that holds the public models hiv and riverswim")
	flag.StringVar(&b.write, "write", "", "only generate the named models, into this `folder`")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the tiers' models")
	flag.IntVar(&b.repeats, "repeats", 41, "most runs of a quick solve; the median counts")
	flag.DurationVar(&b.timeLimit, "time-limit", time.Minute, "for the hard and large tiers, and given models")
	flag.DurationVar(&b.proofLimit, "proof-limit", 10*time.Minute, "time limit for the other tiers")
	flag.Parse()
	err := b.run(ctx, flag.Args())
	stop()
	if err != nil {
		log.Fatalln("bench:", err)
	}
}

func (b *bench) run(ctx context.Context, models []string) error {
	if b.write != "" {
		return writeModels(ctx, b.write, models)
	}
	if b.repeats < 1 {
		return errors.New("-repeats must be at least 1")
	}
	chosen, err := b.choose(models)
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.findPeers(ctx); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "%s/%s, %d cores, %s. A ratio is the peer's figure over ours.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	var faults []error
	for _, t := range chosen {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(b.out, "\n## %s\n\n", strings.ToUpper(t.name[:1])+t.name[1:])
		faults = append(faults, b.runTier(ctx, t))
	}
	return errors.Join(faults...)
}
