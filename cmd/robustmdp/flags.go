package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"robustmdp/internal/formula"
)

// A checkedValue is a flag that refuses a bad value while the command line is
// parsed, before any work starts.
type checkedValue struct {
	kind, text string
	set        func(string) error
}

func (v *checkedValue) Type() string   { return v.kind }
func (v *checkedValue) String() string { return v.text }
func (v *checkedValue) Set(text string) error {
	v.text = text
	return v.set(text)
}

// refuseEmptyFlags catches a script's unset variable: --start "$STATE" must not
// pass for no --start.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if list, many := flag.Value.(pflag.SliceValue); flag.Value.String() == "" || many && slices.Contains(list.GetSlice(), "") && flag.Name == "policy" {
			err = usagef("--%s is empty; give it a value, or leave it out", flag.Name)
		}
	})
	return err
}

// A singleValue is a flag that takes one value. pflag would keep the last of several.
type singleValue struct {
	pflag.Value
	given *string
}

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return fmt.Errorf("it takes one value, and was already given %q; keep one of them", *v.given)
	}
	v.given = &text
	return v.Value.Set(text)
}

func refuseRepeats(flag *pflag.Flag) {
	repeatable := []string{"list", "name=value", "limit"}
	if _, many := flag.Value.(pflag.SliceValue); !many && !slices.Contains(repeatable, flag.Value.Type()) {
		flag.Value = &singleValue{Value: flag.Value}
	}
}

// choiceFlag adds a flag that takes one of a few words. Its default is *target.
func choiceFlag[T ~string](cmd *cobra.Command, target *T, name, usage string, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	list := strings.Join(words, ", ")
	cmd.Flags().Var(&checkedValue{"name", string(*target), func(text string) error {
		if *target = T(strings.ToLower(text)); !slices.Contains(choices, *target) {
			return fmt.Errorf("it must be one of %s", list)
		}
		return nil
	}}, name, usage+": "+list)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// fractionFlag adds a flag that takes a number from 0 to 1. *target stays nil
// unless the flag is given.
func fractionFlag(cmd *cobra.Command, target **float64, name, usage string) {
	cmd.Flags().Var(&checkedValue{kind: "number", set: func(text string) error {
		x, err := parseFraction(text)
		*target = &x
		return err
	}}, name, usage)
}

// parseNumber parses a number, or a formula of numbers such as 1/1.03^(1/12). It returns NaN for anything else,
// and for a value that is not finite.
func parseNumber(text string) float64 {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		f, err := formula.Parse(text)
		if err != nil || len(f.Names) > 0 || f.Root.Test() {
			return math.NaN()
		}
		x = f.Value(nil)
	}
	if math.IsInf(x, 0) {
		return math.NaN()
	}
	return x
}

// parseInteger is parseNumber for an integer from low to high.
func parseInteger(text string, low, high int) (n int, ok bool) {
	x := parseNumber(text)
	return int(x), x >= float64(low) && x <= float64(high) && x == math.Trunc(x)
}

// maxExactInteger is where a float64 starts to skip integers.
const maxExactInteger = 1 << 53

// numberFlag adds a flag that takes any finite number. Its default is *target.
func numberFlag(cmd *cobra.Command, target *float64, name, usage string) {
	cmd.Flags().Var(&checkedValue{"number", fmt.Sprint(*target), func(text string) error {
		if *target = parseNumber(text); math.IsNaN(*target) {
			return errors.New("it must be a number, or a formula such as 1/3")
		}
		return nil
	}}, name, usage)
}

func parseFraction(text string) (float64, error) {
	x := parseNumber(text)
	if !(x >= 0 && x <= 1) {
		return 0, errors.New("it must be a number from 0 to 1, such as 0.9")
	}
	return math.Abs(x), nil // "-0" is 0
}

// positiveFlag adds a flag that takes a length of time or a number of steps.
// *target stays 0 unless the flag is given.
func positiveFlag(cmd *cobra.Command, target *float64, name, usage string) {
	cmd.Flags().Var(&checkedValue{kind: "length", set: func(text string) error {
		if *target = parseNumber(text); !(*target > 0) {
			return errors.New("it must be a number above 0")
		}
		return nil
	}}, name, usage)
}

// countFlag adds a flag that takes a whole number from 1, such as 500 or 1e6.
// Its default is *target, where 0 stands for none.
func countFlag(cmd *cobra.Command, target *int, name, usage string) {
	wholeFlag(cmd, target, 1, name, usage)
}

// wholeFlag is countFlag from any least number.
func wholeFlag(cmd *cobra.Command, target *int, least int, name, usage string) {
	cmd.Flags().Var(&checkedValue{"count", strconv.Itoa(*target), func(text string) error {
		n, ok := parseInteger(text, least, maxExactInteger)
		if !ok {
			return fmt.Errorf("it must be a whole number, %d or more", least)
		}
		*target = n
		return nil
	}}, name, usage)
}

// durationFlag adds a flag that takes a time such as 90s or 5m. A bare number
// is in seconds. Its default is *target.
func durationFlag(cmd *cobra.Command, target *time.Duration, name, usage string) {
	cmd.Flags().Var(&checkedValue{"time", fmt.Sprintf("%gs", target.Seconds()), func(text string) (err error) {
		if seconds := parseNumber(text); !math.IsNaN(seconds) {
			text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
		}
		if *target, err = time.ParseDuration(text); err != nil || *target <= 0 {
			return errors.New("it must be a time above 0, such as 90s, 5m or 2h")
		}
		return nil
	}}, name, usage)
}

// threadsFlag adds --threads. *target stays 0, for all cores, unless it is given.
func threadsFlag(cmd *cobra.Command, target *int) {
	const most = 4096 // more than any machine has cores; each thread costs memory
	cmd.Flags().Var(&checkedValue{kind: "count", set: func(text string) error {
		var ok bool
		if *target, ok = parseInteger(text, 0, most); !ok {
			return fmt.Errorf("it must be a whole number from 1 to %d, or 0 for all cores", most)
		}
		return nil
	}}, "threads", "cores to use (default all)")
}

// seedFlag adds --seed.
func seedFlag(cmd *cobra.Command, target *uint64) {
	*target = 1
	cmd.Flags().Var(&checkedValue{"uint", "1", func(text string) (err error) {
		*target, err = parseSeed(text)
		return err
	}}, "seed", "seed of this command's random numbers; it never redraws a spec's outcomes")
}

func parseSeed(text string) (uint64, error) {
	if seed, err := strconv.ParseUint(text, 0, 64); err == nil {
		return seed, nil
	}
	if seed, ok := parseInteger(text, 0, maxExactInteger); ok {
		return uint64(seed), nil
	}
	return 0, errors.New("it must be a whole number, 0 or more")
}

// unusedSeedFlag lets a script pass the same --seed to a command that draws no
// random numbers.
func unusedSeedFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&checkedValue{kind: "uint", set: func(text string) error {
		if _, err := parseSeed(text); err != nil {
			return err
		}
		noteUnused(cmd, "seed")
		return nil
	}}, "seed", "accepted, but nothing here is random")
}

func noteUnused(cmd *cobra.Command, flag string) {
	notef(cmd, "--%s changes nothing here: %s is exact, and a spec's outcomes follow the seed in the spec", flag, cmd.Name())
}

// oneArgument accepts exactly one argument, which what describes.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch len(args) {
		case 0:
			return fmt.Errorf("%s needs %s", cmd.Name(), what)
		case 1:
			return nil
		}
		return fmt.Errorf("%s takes one argument, but got %d: %q", cmd.Name(), len(args), args)
	}
}
