package rulesearch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"robustmdp/internal/fault"
	"robustmdp/internal/formula"
	"robustmdp/internal/stats"
	"robustmdp/solver/population"
	"robustmdp/solver/rule"
	"robustmdp/solver/sim"
)

// SynthesisOptions say which rules [Synthesize] may build.
type SynthesisOptions struct {
	Signal string
	// Levels are actions, from the mildest to the strictest. Nil means those of the problem's
	// rule, or else all, in the model's order.
	Levels []string
	// Features are added in this order, which starts with the level. Nil means level and trend.
	Features []rule.Feature
}

// newStagedRule checks the options, and gives the staged rule with no coefficients or scales yet.
func newStagedRule(m *population.Model, own *rule.Rule, o SynthesisOptions) (*rule.Staged, error) {
	var names []string
	for _, signal := range m.Signals {
		names = append(names, signal.Name)
	}
	if !slices.Contains(names, o.Signal) {
		remedy := "define it under signals in the spec"
		if names != nil {
			remedy = fault.Suggest(o.Signal, names)
		}
		return nil, &fault.Error{Option: "Synthesize", Cause: "unknown signal " + fault.Quote(o.Signal), Remedy: remedy}
	}
	signal := m.Signals[slices.Index(names, o.Signal)]
	staged := &rule.Staged{Signal: o.Signal, Features: o.Features, Offset: 1, CumulativeUnit: 1}
	if o.Features == nil {
		staged.Features = []rule.Feature{rule.LevelFeature, rule.TrendFeature}
	}
	window := signal.Window
	staged.Signed = signal.Value != nil
	for _, observation := range m.Observations {
		if observation.Name == signal.Observation {
			window, staged.Signed = max(window, observation.Every), observation.Noise == population.NormalNoise
		}
	}
	staged.Lag = max(1, math.Round(window/m.Decisions.Every)) * m.Decisions.Every
	if err := validateFeatures(m, staged); err != nil {
		return nil, err
	}
	levels, err := listLevels(m, own, o.Levels)
	if err != nil {
		return nil, err
	}
	if count := (len(levels) - 1) * (len(staged.Features) + 1); count > rule.MaxThresholds {
		const format = "%d levels with %d features need %d thresholds, and the limit is %d"
		cause := fmt.Sprintf(format, len(levels), len(staged.Features), count, rule.MaxThresholds)
		return nil, &fault.Error{Option: "Levels", Cause: cause, Remedy: "give fewer levels or features"}
	}
	staged.Base = levels[0]
	for i, action := range levels[1:] {
		staged.Stages = append(staged.Stages, rule.Stage{Action: action, Prefix: choosePrefix(m, action, i+1)})
	}
	return staged, nil
}

// choosePrefix names a stage's thresholds after its action, unless the names would be invalid or taken.
func choosePrefix(m *population.Model, action string, level int) string {
	isUnusable := func(prefix string) bool {
		suffixes := append([]rule.Feature{"enter", "leave"}, rule.Features...)
		return slices.ContainsFunc(suffixes, func(suffix rule.Feature) bool {
			name := prefix + "_" + string(suffix)
			return !formula.IsName(name) || m.Defines(name)
		})
	}
	prefix := action
	for suffix := ""; isUnusable(prefix) || prefix != action && slices.Contains(m.Actions, prefix); suffix += "_" {
		prefix = fmt.Sprintf("level%d%s", level, suffix)
	}
	return prefix
}

func validateFeatures(m *population.Model, staged *rule.Staged) error {
	refuse := func(cause, remedy string) error {
		return &fault.Error{Option: "Features", Cause: cause, Remedy: remedy}
	}
	var known []string
	for _, feature := range rule.Features {
		known = append(known, string(feature))
	}
	readings := map[rule.Feature]string{
		rule.LevelFeature: staged.Signal, rule.TrendFeature: staged.FormatLagged(),
		rule.CumulativeFeature: staged.FormatTotal(),
	}
	for i, feature := range staged.Features {
		switch {
		case !slices.Contains(rule.Features, feature):
			return refuse("unknown feature "+fault.Quote(string(feature)), fault.Suggest(string(feature), known))
		case slices.Index(staged.Features, feature) < i:
			return refuse(fmt.Sprintf("the feature %s is listed twice", feature), "list it once")
		case feature == rule.CalendarFeature && m.Defines(population.TimeName):
			return refuse("the spec's own t hides the time, which the feature calendar reads", "rename it")
		case feature == rule.CalendarFeature:
			continue
		}
		if _, err := rule.Observable(m, readings[feature]); errors.Is(err, rule.ErrUnknown) {
			cause, _ := m.Unknown(readings[feature], nil)
			return refuse(fmt.Sprintf("cannot use the feature %s: %s", feature, cause),
				"leave it out, or use another signal")
		}
	}
	if len(staged.Features) == 0 || staged.Features[0] != rule.LevelFeature {
		return refuse("the first feature must be level, since the others move its thresholds",
			"start with it, as in level,trend")
	}
	return nil
}

func listLevels(m *population.Model, own *rule.Rule, levels []string) ([]string, error) {
	refuse := func(cause, remedy string) error { return &fault.Error{Option: "Levels", Cause: cause, Remedy: remedy} }
	if levels == nil && own != nil {
		for _, action := range m.Actions {
			if slices.ContainsFunc(own.Steps, func(step rule.Step) bool { return step.Then == action }) {
				levels = append(levels, action)
			}
		}
		if len(levels) < 2 {
			levels = nil
		}
	}
	if levels == nil {
		levels = m.Actions
	}
	for i, action := range levels {
		if !slices.Contains(m.Actions, action) {
			return nil, refuse(fmt.Sprintf("unknown level %s, which must be an action", fault.Quote(action)),
				fault.Suggest(action, m.Actions))
		} else if slices.Index(levels, action) < i {
			return nil, refuse(fmt.Sprintf("the level %s is listed twice", fault.Quote(action)), "list it once")
		}
	}
	if len(levels) < 2 {
		return nil, refuse("a rule needs at least two levels", "list the actions from the mildest to the strictest")
	}
	return levels, nil
}

// A pilot has what some runs under a rule read at their decisions.
type pilot struct {
	signals    []float64
	situations []rule.Situation
}

// runPilot reads the features of a staged rule in runs under r.
func runPilot(ctx context.Context, g goal, staged *rule.Staged, r *rule.Rule) (*pilot, error) {
	const runCount = 64
	m := g.simulator.Model
	compiled, err := rule.Compile(r, m)
	if err != nil {
		return nil, err
	}
	controller, err := compiled.NewController()
	if err != nil {
		return nil, err
	}
	names := []string{staged.Signal, staged.Signal, staged.Signal}
	if staged.Reads(rule.TrendFeature) {
		names[1] = staged.FormatLagged()
	}
	if staged.Reads(rule.CumulativeFeature) {
		names[2] = staged.FormatTotal()
	}
	settings := sim.Settings{Horizon: g.horizon, Readouts: slices.Clone(compiled.Readouts), Measures: []int{}}
	for _, name := range names {
		settings.Readouts = append(settings.Readouts, formula.NewVariable(name))
	}
	simulator, err := sim.NewSimulator(ctx, m, settings)
	if err != nil {
		return nil, err
	}
	var runs []sim.Run
	sampleSystematically(g.outcomes.weights, nil, runCount, 0.5, func(position, draws int) {
		for number := range draws {
			w := g.outcomes.indices[position]
			runs = append(runs, sim.Run{Outcome: &m.Outcomes[w], Key: g.withStream(pilotStream).getRun(w, number).key})
		}
	})
	p, readings := new(pilot), make([][]float64, len(settings.Readouts))
	return p, rule.SimulateRuns(ctx, simulator, simulator.NewEnsemble(), runs, func(e *sim.Ensemble) error {
		rule.ReadEnsemble(e, readings)
		own := readings[len(compiled.Readouts):]
		for run, signal := range own[0] {
			trend := math.Log((staged.Offset + max(0, signal)) / (staged.Offset + max(0, own[1][run])))
			p.signals = append(p.signals, max(0, signal))
			p.situations = append(p.situations, rule.Situation{Trend: trend, Total: own[2][run], Time: e.Time()})
		}
		return controller.Decide(e)
	})
}

// setScales takes the units of a staged rule from runs under its mildest level. It gives the
// logarithm of the largest threshold that is worth trying.
func (p *pilot) setScales(staged *rule.Staged, s *sim.Simulator) (maxLogThreshold float64) {
	const offsetShare, calendarShare = 1e-3, 0.8
	roundDown := func(x float64) float64 { return math.Pow(10, math.Floor(math.Log10(x))) }
	largest := slices.Max(p.signals)
	if largest > 0 && slices.ContainsFunc(p.signals, func(x float64) bool { return x != math.Round(x) }) {
		staged.Offset = min(1, roundDown(offsetShare*largest))
	}
	if total := p.situations[len(p.situations)-1].Total; total > 0 && staged.Reads(rule.CumulativeFeature) {
		staged.CumulativeUnit = roundDown(total)
	}
	staged.CalendarStart, staged.CalendarEnd = s.Start, s.Start+calendarShare*(s.Length-s.Start)
	return math.Log(2*staged.Offset + largest)
}

// standardize gives the mean and the standard deviation of a feature's term, or 1 if it is constant.
func (p *pilot) standardize(staged *rule.Staged, feature rule.Feature) (centre, scale float64) {
	terms := make([]float64, len(p.situations))
	for i, at := range p.situations {
		terms[i] = staged.ComputeTerm(feature, at)
	}
	if centre, scale = stat.PopMeanStdDev(terms, nil); slices.Min(terms) == slices.Max(terms) {
		scale = 1
	}
	return centre, scale
}

func (p *pilot) findTypical(staged *rule.Staged) (typical rule.Typical) {
	const minTrend = 0.05
	var trends, totals []float64
	for _, at := range p.situations {
		trends, totals = append(trends, math.Abs(at.Trend)), append(totals, at.Total)
	}
	growth := roundSignificant(math.Expm1(max(minTrend, stats.ComputeQuantiles(trends, nil, 0.5)[0])), 1)
	typical.Trends = [3]float64{-math.Log1p(growth), 0, math.Log1p(growth)}
	typical.MaxSignal = stats.ComputeQuantiles(slices.Clone(p.signals), nil, 0.995)[0]
	typical.Totals, typical.Times = []float64{0}, []float64{staged.CalendarStart}
	if staged.Reads(rule.CumulativeFeature) {
		typical.Totals = stats.ComputeQuantiles(totals, nil, 0.1, 0.5, 0.9)
		for i, total := range typical.Totals {
			typical.Totals[i] = roundSignificant(total, 2)
		}
		typical.Totals = slices.Compact(typical.Totals)
	}
	if staged.Reads(rule.CalendarFeature) {
		middle := (staged.CalendarStart + staged.CalendarEnd) / 2
		typical.Times = slices.Compact(append(typical.Times, math.Ceil(middle), math.Ceil(staged.CalendarEnd)))
	}
	return typical
}

// A stagedCoder maps coordinates to the thresholds of a staged rule. Each stage has log Enter at the
// features' centres, log(Enter/Leave), and each coefficient times its feature's standard deviation.
// A unit of any coordinate thus moves a threshold by about a factor of e.
type stagedCoder struct {
	form            rule.Staged
	centres, scales []float64 // of the features after the level
}

// The bounds keep thresholds finite, and a level from being left above where it is entered.
const maxLogMagnitude, maxCoordinate = 100, 12

func (c *stagedCoder) decode(x []float64) (p point) {
	for own := range slices.Chunk(x, 2+len(c.scales)) {
		own[1] = min(max(own[1], 0), maxCoordinate)
		logEnter, coefficients := own[0], make([]float64, len(c.scales))
		for k, scale := range c.scales {
			own[2+k] = min(max(own[2+k], -maxCoordinate), maxCoordinate)
			coefficients[k] = own[2+k] / scale
			logEnter -= coefficients[k] * c.centres[k]
		}
		logEnter = min(max(logEnter, -maxLogMagnitude), maxLogMagnitude)
		p = append(append(p, math.Exp(logEnter), math.Exp(logEnter-own[1])), coefficients...)
	}
	return p
}

func (c *stagedCoder) encode(p point) (x []float64) {
	for own := range slices.Chunk(p, 2+len(c.scales)) {
		coordinates := []float64{math.Log(own[0]), math.Log(own[0] / own[1])}
		for k, scale := range c.scales {
			coordinates[0] += own[2+k] * c.centres[k]
			coordinates = append(coordinates, own[2+k]*scale)
		}
		x = append(x, coordinates...)
	}
	return x
}

// getPoint lists the coefficients that the coder's features have in a staged rule. Those of other
// features are left out, with their terms held at the centres of from.
func (c *stagedCoder) getPoint(staged *rule.Staged, from *stagedCoder) (p point) {
	for _, stage := range staged.Stages {
		factor := 1.0
		for k, feature := range from.form.Features[1:] {
			if !c.form.Reads(feature) {
				factor *= math.Exp(*stage.GetCoefficient(feature) * from.centres[k])
			}
		}
		p = append(p, factor*stage.Enter, factor*stage.Leave)
		for _, feature := range c.form.Features[1:] {
			p = append(p, *stage.GetCoefficient(feature))
		}
	}
	return p
}

// buildStaged gives the staged rule with a point's coefficients.
func (c *stagedCoder) buildStaged(p point) *rule.Staged {
	staged := c.form
	staged.Stages = slices.Clone(staged.Stages)
	for i := range staged.Stages {
		stage, own := &staged.Stages[i], p[i*(2+len(c.scales)):]
		stage.Enter, stage.Leave = own[0], own[1]
		for k, feature := range staged.Features[1:] {
			*stage.GetCoefficient(feature) = own[2+k]
		}
	}
	return &staged
}

// buildTemplate gives the ordinary rule whose thresholds range over width units around a point. With
// a nil point they are unbounded.
func (c *stagedCoder) buildTemplate(centre point, width float64) (*rule.Rule, error) {
	r, err := c.form.BuildRule()
	if err != nil {
		return nil, err
	}
	for i := range r.Thresholds {
		bounds := &rule.Range{From: -math.MaxFloat32 * math.MaxFloat32, To: math.MaxFloat32 * math.MaxFloat32}
		if k := i%(2+len(c.scales)) - 2; centre != nil && k < 0 {
			bounds = &rule.Range{From: centre[i] / math.Exp(width), To: centre[i] * math.Exp(width), Log: true}
		} else if centre != nil {
			bounds = &rule.Range{From: centre[i] - width/c.scales[k], To: centre[i] + width/c.scales[k]}
		}
		r.Thresholds[i] = rule.Threshold{Name: r.Thresholds[i].Name, Range: bounds}
	}
	return r, nil
}
