package rule

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"robustmdp/internal/formula"
)

// A Feature is something that a [Staged] rule may read.
type Feature string

// The features.
const (
	LevelFeature      Feature = "level"      // log(Offset + signal), and the action in force
	TrendFeature      Feature = "trend"      // the change in that logarithm over Lag
	CumulativeFeature Feature = "cumulative" // the signal's total since time 0
	CalendarFeature   Feature = "calendar"   // the time, up to CalendarEnd
)

// Features lists them all.
var Features = []Feature{LevelFeature, TrendFeature, CumulativeFeature, CalendarFeature}

// A Staged rule takes the strictest of its stages for which
//
//	Offset + signal ≥ B · exp(Trend·trend + Cumulative·total/CumulativeUnit + Calendar·progress),
//
// or else Base. B is the stage's Leave while it or a stricter stage is in force, and otherwise its
// Enter. progress rises from 0 at CalendarStart to 1 at CalendarEnd, and then stays there.
type Staged struct {
	Signal   string    `json:"signal"`
	Features []Feature `json:"features"`
	Base     string    `json:"base"`
	Stages   []Stage   `json:"stages"` // from the mildest to the strictest

	Offset         float64 `json:"offset"`           // 1, unless the signal is on a far smaller scale
	Signed         bool    `json:"signed,omitempty"` // the signal may be negative, which counts as 0
	Lag            float64 `json:"lag"`
	CumulativeUnit float64 `json:"cumulative_unit"`
	CalendarStart  float64 `json:"calendar_start"`
	CalendarEnd    float64 `json:"calendar_end"`
}

// A Stage is an action with the coefficients of its threshold.
type Stage struct {
	Action string `json:"action"`
	Prefix string `json:"prefix"` // of the names of its thresholds in the ordinary rule

	Enter      float64 `json:"enter"`
	Leave      float64 `json:"leave"`
	Trend      float64 `json:"trend"`
	Cumulative float64 `json:"cumulative"`
	Calendar   float64 `json:"calendar"`
}

// A Situation has a value of each feature but the level.
type Situation struct {
	Trend float64 // exp(Trend) − 1 is the relative growth over Lag
	Total float64
	Time  float64
}

// Typical has values that runs under a staged rule meet, to tabulate it at.
type Typical struct {
	Trends    [3]float64 `json:"trends"` // falling, flat and rising
	Totals    []float64  `json:"totals"` // rising
	Times     []float64  `json:"times"`  // rising
	MaxSignal float64    `json:"max_signal"`
}

// Reads reports whether the rule reads a feature.
func (s *Staged) Reads(feature Feature) bool { return slices.Contains(s.Features, feature) }

// ComputeTerm gives what a feature's coefficient multiplies.
func (s *Staged) ComputeTerm(feature Feature, at Situation) float64 {
	switch feature {
	case TrendFeature:
		return at.Trend
	case CumulativeFeature:
		return at.Total / s.CumulativeUnit
	case CalendarFeature:
		return (min(at.Time, s.CalendarEnd) - s.CalendarStart) / (s.CalendarEnd - s.CalendarStart)
	}
	return 0
}

// GetCoefficient points to the stage's coefficient of a feature other than the level.
func (s *Stage) GetCoefficient(feature Feature) *float64 {
	switch feature {
	case TrendFeature:
		return &s.Trend
	case CumulativeFeature:
		return &s.Cumulative
	}
	return &s.Calendar
}

// ComputeSignals gives the signal from which a stage is entered, and that below which it is
// left. A signal of 0 means that the stage's condition always holds.
func (s *Staged) ComputeSignals(stage int, at Situation) (enter, leave float64) {
	coefficients, exponent := &s.Stages[stage], 0.0
	for _, feature := range s.Features[1:] {
		exponent += *coefficients.GetCoefficient(feature) * s.ComputeTerm(feature, at)
	}
	factor := math.Exp(exponent)
	return max(0, coefficients.Enter*factor-s.Offset), max(0, coefficients.Leave*factor-s.Offset)
}

// BuildRule gives the same rule as an ordinary one. Its thresholds are, for each stage in turn,
// Enter, Leave and the coefficient of each further feature.
func (s *Staged) BuildRule() (*Rule, error) {
	r := &Rule{Steps: []Step{{Then: s.Base}}}
	for i := range s.Stages {
		stage := &s.Stages[i]
		addThreshold := func(suffix string, value float64) string {
			name := stage.Prefix + "_" + suffix
			r.Thresholds = append(r.Thresholds, Threshold{Name: name, Candidates: []float64{value}})
			return name
		}
		var inForce, terms []string
		for _, stricter := range s.Stages[i:] {
			inForce = append(inForce, formatUnder(stricter.Action))
		}
		enter, leave := addThreshold("enter", stage.Enter), addThreshold("leave", stage.Leave)
		condition := fmt.Sprintf("%s >= (%s ? %s : %s)",
			s.FormatLevel(s.Signal), strings.Join(inForce, " or "), leave, enter)
		for _, feature := range s.Features[1:] {
			coefficient := addThreshold(string(feature), *stage.GetCoefficient(feature))
			terms = append(terms, coefficient+" * "+s.FormatTerm(feature))
		}
		if terms != nil {
			condition += " * exp(" + strings.Join(terms, " + ") + ")"
		}
		step, err := When(condition, stage.Action)
		if err != nil {
			return nil, err
		}
		r.Steps = slices.Insert(r.Steps, 0, step)
	}
	return r, nil
}

// FormatLagged gives the name of the signal's reading Lag ago.
func (s *Staged) FormatLagged() string {
	return fmt.Sprintf("lag(%s, %s)", s.Signal, formatNumber(s.Lag))
}

// FormatTotal gives the name of the signal's total so far.
func (s *Staged) FormatTotal() string { return "cumulative(" + s.Signal + ")" }

// FormatLevel gives the formula of Offset plus a reading.
func (s *Staged) FormatLevel(reading string) string {
	if s.Signed {
		reading = "max(0, " + reading + ")"
	}
	return formatNumber(s.Offset) + " + " + reading
}

// FormatTerm gives the formula of [Staged.ComputeTerm].
func (s *Staged) FormatTerm(feature Feature) string {
	switch feature {
	case TrendFeature:
		return fmt.Sprintf("log((%s) / (%s))", s.FormatLevel(s.Signal), s.FormatLevel(s.FormatLagged()))
	case CumulativeFeature:
		return s.FormatTotal() + " / " + formatNumber(s.CumulativeUnit)
	}
	elapsed := "min(t, " + formatNumber(s.CalendarEnd) + ")"
	if s.CalendarStart != 0 {
		elapsed = "(" + elapsed + " - " + formatNumber(s.CalendarStart) + ")"
	}
	return elapsed + " / " + formatNumber(s.CalendarEnd-s.CalendarStart)
}

func formatUnder(action string) string {
	if !formula.IsName(action) {
		action = strconv.Quote(action)
	}
	return "under(" + action + ")"
}

// formatNumber leaves out the digits that floating-point rounding adds.
func formatNumber(x float64) string { return strconv.FormatFloat(x, 'g', 12, 64) }
