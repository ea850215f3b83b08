package view

import (
	"fmt"
	"math"
	"strconv"

	"robustmdp/solver"
)

// roundingError is the relative difference within which two figures are equal.
const roundingError = 1e-12

// IsComplete reports whether a search ran to its end and its result meets all requirements.
func IsComplete(r *solver.Result) bool {
	return r.Status == solver.Optimal || r.Status == solver.Sampled
}

var stopReasons = map[solver.Status]string{
	solver.TimeLimit:   "the time limit passed",
	solver.Interrupted: "the work was interrupted",
	solver.Unproven:    "the method ended without a proof",
}

// DescribeStatus says whether a result is proven best and, if not, how far from the best it may be.
func DescribeStatus(r *solver.Result) string {
	proven, candidates, reason := "proven best", "", stopReasons[r.Status]
	if r.Choice != nil {
		candidates = Pluralize(r.Rules, "candidate")
		proven += " of " + candidates
	}
	if r.Limits != nil {
		proven += " within the limits"
	}
	switch {
	case r.Status == solver.Optimal && r.Gap > solver.DefaultGap:
		return proven + ", to within " + FormatPercent(r.Gap)
	case r.Status == solver.Optimal:
		return proven
	case r.Status == solver.Infeasible && r.Choice == nil:
		return "infeasible: no policy meets the limits, and this is the nearest found"
	case r.Status == solver.Undecided && (r.Limits != nil || r.Choice == nil):
		return "outside the limits: the work ended before it found a policy within them, or ruled one out"
	case r.Status == solver.Undecided && r.Rules == 1:
		return "undecided: it is neither confirmed to meet the limits nor ruled out"
	case r.Status == solver.Infeasible && r.Rules == 1:
		return "infeasible: it does not meet the limits"
	case r.Status == solver.Undecided:
		return "undecided: none of the " + candidates + " is confirmed to meet the limits, and not all are ruled out"
	case r.Status == solver.Infeasible:
		return "infeasible: none of the " + candidates + " meets the limits, and this one comes nearest"
	case r.Status == solver.Sampled:
		return "the best of " + candidates + " in simulation, which is no proof"
	case r.Choice != nil && r.GivenPolicy != "":
		return "that of " + r.GivenPolicy + ", the best that was compared before " + reason
	case !r.Bounded() && r.Choice != nil:
		return "the best so far of " + candidates + ", as " + reason
	case r.EvaluationError != nil:
		accuracy := "exact"
		if *r.EvaluationError > 0 {
			accuracy = fmt.Sprintf("within %.2g of that shown", *r.EvaluationError)
		}
		return fmt.Sprintf("not fully evaluated, as %s: its objective is %s, no policy can beat %s, "+
			"and the other figures are rough; allow more time", reason, accuracy, FormatNumber(r.Bound))
	case r.Gap <= roundingError:
		return "best to within rounding, but not to the gap that was asked for"
	}
	return fmt.Sprintf("not proven best, as %s; no policy can beat %s, which is %s away",
		reason, formatDistinct(r.Bound, r.Objective), FormatPercent(r.Gap))
}

// formatDistinct formats x with enough digits to distinguish it from other.
func formatDistinct(x, other float64) string {
	const minDigits, maxDigits = 6, 17
	format := func(x float64, digits int) string { return strconv.FormatFloat(x, 'g', digits, 64) }
	text := FormatNumber(x)
	for digits := minDigits; digits < maxDigits && x != other && text == format(other, digits); digits++ {
		text = format(x, digits+1)
	}
	return text
}

// describeGain describes a gain, also as a percentage of base.
func describeGain(gain, base float64) string {
	size := strconv.FormatFloat(math.Abs(gain), 'g', 3, 64)
	if math.Abs(gain) >= 100 {
		size = FormatNumber(math.Abs(gain))
	}
	if base != 0 {
		size += " (" + FormatPercent(math.Abs(gain/base)) + ")"
	}
	switch {
	case gain > 0:
		return "better by " + size
	case gain < 0:
		return "worse by " + size
	}
	return "the same"
}

// describeCaution says what a result lost and gained against neutral, the result for λ = 0 at the same α.
func (s Subject) describeCaution(r, neutral *solver.Result) string {
	baseline := "the best policy"
	if neutral.Method == solver.Rectangular {
		baseline = "the rectangular policy"
	} else if neutral.Status != solver.Optimal {
		baseline = "the best policy found"
	}
	baseline += " for the mean alone (lambda 0)"
	tail, neutralTail := s.selectTail(r.Summary), s.selectTail(neutral.Summary)
	meanGain, tailGain := s.Sense().Signed(r.Mean-neutral.Mean), s.Sense().Signed(tail-neutralTail)
	isNegligible := func(gain, base float64) bool { return math.Abs(gain) <= roundingError*math.Abs(base) }
	if r.SamePolicy(neutral) || isNegligible(meanGain, r.Mean) && isNegligible(tailGain, tail) {
		if neutral.Status != solver.Optimal {
			return "What caution costs is not proven: " + baseline + " has the same figures."
		}
		return "Caution costs nothing here: " + baseline + " has the same figures."
	}
	if r.Errors != nil {
		uncertainty := findUncertainty(r.Errors)
		meanGain, tailGain = roundToUncertainty(meanGain, uncertainty), roundToUncertainty(tailGain, uncertainty)
	}
	tailName := s.describeCVaR(r.Alpha)
	if r.Goal == solver.VaR {
		tailName = s.nameTail()
	}
	return fmt.Sprintf("Against %s, the mean %s is %s, and the %s is %s.", baseline,
		s.quantity(), describeGain(meanGain, neutral.Mean), tailName, describeGain(tailGain, neutralTail))
}
