// Command robustmdp finds, proves, compares and simulates policies for Markov
// decision processes whose dynamics are uncertain. Run it with --help.
//
// Each command has a file of its own, which calls register from init.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"robustmdp/cmd/internal/render"
)

// version is set by the linker in release builds.
var version string

// unreleased is the version of any other build.
const unreleased = "0.1.0-dev"

var commands []func() *cobra.Command

// register adds a command.
func register(command func() *cobra.Command) { commands = append(commands, command) }

func main() {
	paceCollection(400)
	os.Exit(run())
}

// paceCollection sets the garbage collector's pace, and again after each collection.
// At 400% the first comes at 16 MB, not 4, and most small jobs end without it. A large
// heap is mostly the model, which is quick to mark, so it is not let double.
func paceCollection(percent int) {
	const garbageBytes, leastPercent = 128 << 20, 10
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new([64]byte), func(live []metrics.Sample) {
		metrics.Read(live)
		paceCollection(max(leastPercent, int(min(100, 100*garbageBytes/(1+live[0].Value.Uint64())))))
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}

func run() int {
	// The first Ctrl-C asks for the best answer so far; the second ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root, started := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		started = true
		return refuseEmptyFlags(cmd)
	}
	addHelpers(root)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitOK
	case !started:
		err = usagef("%w\nSee '%s --help'.", err, cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted before there was a result")
	}
	reword(err)
	fmt.Fprintln(os.Stderr, "robustmdp:", render.EscapeLines(err.Error()))
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "robustmdp",
		Short: "Decide well when the model is uncertain",
		Long: `robustmdp takes several plausible versions of a decision problem, called outcomes,
and finds the one policy with the best soft-robust objective: a mix of the mean
over the outcomes and their CVaR, the average of the worst of them.

MODEL is a CSV table, a folder of tables, a YAML spec or the name of an example.`,
		Example: `  robustmdp solve covid
  robustmdp sweep sir-uncertain --lambda 0:1:0.25`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range commands {
		cmd := command()
		cmd.Flags().SortFlags = false // related flags stay together
		cmd.Flags().VisitAll(refuseRepeats)
		if strings.Contains(cmd.Use, " MODEL") {
			cmd.ValidArgsFunction = completeModel
		}
		root.AddCommand(cmd)
	}
	return root
}

// addHelpers adds cobra's help and completion. Left to themselves, they answer
// an unknown topic or shell with their usage and exit code 0.
func addHelpers(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  robustmdp help solve"
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion":
			cmd.Example = "  source <(robustmdp completion bash)"
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

// buildVersion is the release, or else the commit that go install built from.
func buildVersion() string {
	info, ok := debug.ReadBuildInfo()
	if version != "" || !ok {
		return cmp.Or(version, unreleased)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s (commit %.7s)", unreleased, setting.Value)
		}
	}
	return unreleased
}
