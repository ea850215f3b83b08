package rulesearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"robustmdp/internal/stats"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
	"robustmdp/solver/rule"
)

const (
	// Synthesis may simulate so many paths for each coefficient of each rule that it fits, within maxSynthesisWork.
	pathsPerCoefficient, maxSynthesisWork = 60_000, 20
	// A feature is kept if it gains minGain of the objective, and two standard errors.
	minGain, gainDeviates = 0.005, 2
	// With many drawn outcomes, a limit must hold with this share of their sampling error as well,
	// since many coefficients could otherwise fit the few outcomes that decide it.
	limitSamplingFactor, minSampledOutcomes = 0.3, 50
	// ownRuleEffort is that of the search of the problem's own rule.
	ownRuleEffort = 0.35
)

// A synthesizer holds the state of one call of [Synthesize].
type synthesizer struct {
	*Search            // with no rule yet
	criterion          risk.Criterion
	form               *rule.Staged // with every feature
	fitOutcomes        outcomeSet
	validation         *population.Model
	workPerCoefficient float64
	candidateCount     int
}

// A fit is the best rule found that reads some features.
type fit struct {
	goal
	coder     *stagedCoder
	best      point
	finalists []point
}

func (f *fit) getRule() *rule.Rule { return fixRule(f.rule, f.best) }

// Synthesize finds a [rule.Staged] rule. It adds the features in turn, each search starting from the
// last, and keeps those that gain on validation outcomes. own is the problem's own rule, or nil. It is
// searched too, and is the result if it does better. Contexts are as for [Search.FindBest]. The
// search that is returned has the result among its candidates.
func Synthesize(
	ctx, searchCtx context.Context, m *population.Model, own *rule.Rule,
	criterion risk.Criterion, so SynthesisOptions, o Options,
) (*Found, *Search, error) {
	s := &synthesizer{Search: (&Search{model: m}).WithOptions(o), criterion: criterion}
	var err error
	if s.form, err = newStagedRule(m, own, so); err != nil {
		return nil, nil, err
	}
	if err = s.getEvaluationOptions().Validate(m); err != nil {
		return nil, nil, err
	}
	if s.fitOutcomes, s.validation, err = splitOutcomes(m, o.Seed); err != nil {
		return nil, nil, err
	}
	synthesis := &Synthesis{ValidationOutcomes: len(s.validation.Outcomes)}
	kept, err := s.selectFeatures(ctx, searchCtx, synthesis)
	if err != nil && !errors.Is(err, searchCtx.Err()) {
		return nil, nil, err
	}
	found, search, err := s.finish(ctx, searchCtx, kept, synthesis)
	if err != nil {
		return nil, nil, err
	}
	if own != nil && found.Stopped == nil {
		if found, search, err = s.compareOwnRule(ctx, searchCtx, own, found, search, synthesis); err != nil {
			return nil, nil, err
		}
	}
	if synthesis.Form != nil {
		found.Synthesis = synthesis
		err = s.evaluateResults(ctx, found)
	}
	return found, search, err
}

// selectFeatures fits each prefix of the features, and gives the last fit that gained. That is nil
// only with an error.
func (s *synthesizer) selectFeatures(ctx, searchCtx context.Context, synthesis *Synthesis) (kept *fit, err error) {
	var last *fit
	var gainful []rule.Feature
	for count := 1; count <= len(s.form.Features); count++ {
		features := s.form.Features[:count]
		if last, err = s.fitFeatures(searchCtx, features, last); err != nil && (kept != nil || last == nil) {
			return kept, err
		}
		result := FeatureResult{Features: features, Kept: true, Rule: last.getRule()}
		if kept != nil {
			if err = s.validateGain(ctx, &result, kept.getRule()); err != nil {
				return kept, err
			}
		}
		if synthesis.Results = append(synthesis.Results, result); result.Kept {
			kept, gainful = last, append(gainful, features[count-1])
		}
		if err != nil {
			return kept, err
		}
	}
	if len(gainful) == len(kept.coder.form.Features) {
		return kept, nil
	}
	// A feature that did not gain precedes one that did. It stays only if it gains beside that one.
	lean, err := s.fitFeatures(searchCtx, gainful, kept)
	if err != nil {
		return kept, err
	}
	result := FeatureResult{Rule: kept.getRule()}
	if err = s.validateGain(ctx, &result, lean.getRule()); err != nil || result.Kept {
		return kept, err
	}
	return lean, nil
}

// validateGain compares a result's rule with a simpler one on the validation outcomes.
func (s *synthesizer) validateGain(ctx context.Context, result *FeatureResult, simpler *rule.Rule) error {
	const minRuns = 2000
	options := s.getEvaluationOptions()
	options.Stream, options.Runs = validationStream, max(2, minRuns/len(s.validation.Outcomes))
	figures, err := rule.Evaluate(ctx, s.validation, s.criterion, options, simpler, result.Rule)
	if err != nil {
		return err
	}
	baseline, own := figures[0], figures[1]
	d := own.Difference
	result.ValidationGain, result.ValidationGainError = -d.Objective, d.Error
	drawnCount := 0
	for _, o := range s.validation.Outcomes {
		if o.Drawn {
			drawnCount++
		}
	}
	if drawnCount > 0 { // a bootstrap of few draws is too narrow
		inflation := stats.ToStudent(stats.Z95, float64(max(1, drawnCount-1))) / stats.Z95
		result.ValidationGainError = max(d.Error, inflation*d.SamplingError)
	}
	margin := max(minGain*math.Abs(baseline.Objective), gainDeviates/stats.Z95*result.ValidationGainError)
	result.Kept = result.ValidationGain > margin && drawnCount != 1
	// With limits, a gain must not be bought by a clearly larger excess, and a clearly smaller one is a gain.
	for i, measure := range s.model.Measures {
		if measure.Limit == nil {
			continue
		}
		const tolerance = 0.5 // of the limit, since these are other outcomes than it is set over
		limit, change := *measure.Limit+tolerance*math.Abs(*measure.Limit), d.Measures[i]
		if own.Measures[i].Mean > limit && change.Mean > change.Error {
			result.Kept = false
			return nil
		}
		result.Kept = result.Kept || baseline.Measures[i].Mean > limit && change.Mean < -change.Error
	}
	return nil
}

// newFit prepares the search of a rule that reads some features, with scales from runs under previous.
func (s *synthesizer) newFit(ctx context.Context, features []rule.Feature, previous *fit) (f *fit, err error) {
	f = &fit{coder: &stagedCoder{form: *s.form}}
	f.coder.form.Features = features
	var p *pilot
	if previous != nil {
		if p, err = runPilot(ctx, previous.goal, s.form, previous.getRule()); err != nil {
			return nil, err
		}
	}
	for _, feature := range features[1:] {
		centre, scale := p.standardize(s.form, feature)
		f.coder.centres, f.coder.scales = append(f.coder.centres, centre), append(f.coder.scales, scale)
	}
	template, err := f.coder.buildTemplate(nil, 0)
	if err != nil {
		return nil, err
	}
	e, err := newEngine(ctx, s.model, template, s.options, listLimitedMeasures(s.model))
	if err != nil {
		return nil, err
	}
	if f.goal, err = s.newGoal(ctx, e, s.criterion); err != nil {
		return nil, err
	}
	f.goal, f.outcomes = f.withStream(uint64(len(features)), uint64(s.candidateCount)), s.fitOutcomes
	if len(s.model.Outcomes) >= minSampledOutcomes && s.model.Outcomes[0].Drawn {
		f.limitSamplingFactor = limitSamplingFactor
	}
	return f, nil
}

// fitFeatures starts from previous or, if that is nil, from a sample of thresholds on the level alone.
// With an error, the fit is nil or has the best point so far.
func (s *synthesizer) fitFeatures(ctx context.Context, features []rule.Feature, previous *fit) (*fit, error) {
	const raceShare, restartShare, finalistCount = 0.08, 0.4, 8
	maxLogThreshold := 0.0
	if previous == nil {
		scaling, err := s.newFit(ctx, features, nil)
		if err != nil {
			return nil, err
		}
		p, err := runPilot(ctx, scaling.goal, s.form, rule.Always(s.form.Base))
		if err != nil {
			return nil, err
		}
		maxLogThreshold = p.setScales(s.form, scaling.simulator)
		// The last fit is refined, for half its work again.
		count := len(s.form.Features)
		coefficientCount := float64(len(s.form.Stages)) * (float64(count*(count+3))/2 + float64(count+1)/2)
		work := min(pathsPerCoefficient*scaling.runWork, maxSynthesisWork/coefficientCount)
		s.workPerCoefficient = s.options.Effort * work
	}
	f, err := s.newFit(ctx, features, previous)
	if err != nil {
		return nil, err
	}
	work := s.workPerCoefficient * float64(len(f.rule.Thresholds))
	search := &continuousSearch{goal: f.goal, decode: f.coder.decode, encode: f.coder.encode}
	if previous == nil {
		search.getDeviations = func(start []float64) []float64 { return slices.Repeat([]float64{0.5}, len(start)) }
		f.finalists, err = search.optimize(ctx, s.sampleLevels(f.coder, maxLogThreshold), work, finalistCount)
	} else {
		start := f.coder.getPoint(previous.coder.buildStaged(previous.best), previous.coder)
		var restarts []*evolution
		for i, deviation := range []float64{0.3, 0.7} {
			deviations := slices.Repeat([]float64{deviation}, len(start))
			restarts = append(restarts, f.newEvolution(f.coder.decode, f.coder.encode(start), deviations, uint64(i)))
		}
		f.finalists, err = search.evolve(ctx, restarts, restartShare*work, (1-restartShare)*work, finalistCount)
		f.finalists = append(f.finalists, start)
	}
	s.candidateCount += search.candidateCount
	if f.best = search.best; f.best == nil {
		return nil, err
	} else if err != nil {
		return f, err
	}
	r := f.newRace(newList(f.rule, f.finalists), raceShare*work)
	if err = r.run(ctx, nil); err == nil {
		f.best = f.finalists[r.leader.candidate]
	}
	return f, err
}

// sampleLevels gives rules on the level alone, with rising thresholds that are uniform in the logarithm.
func (s *synthesizer) sampleLevels(c *stagedCoder, maxLogThreshold float64) (points []point) {
	const samplesPerStage, maxLogHysteresis = 150, 1
	random, minLogThreshold := rand.New(rand.NewPCG(s.options.Seed, pilotStream)), math.Log(s.form.Offset)-0.5
	logEnters := make([]float64, len(s.form.Stages))
	for range samplesPerStage * len(logEnters) {
		for i := range logEnters {
			logEnters[i] = minLogThreshold + random.Float64()*(maxLogThreshold+0.5-minLogThreshold)
		}
		slices.Sort(logEnters)
		var x []float64
		for _, logEnter := range logEnters {
			x = append(x, logEnter, maxLogHysteresis*(2*random.Float64()-1)) // a negative one is clamped to none
		}
		points = append(points, c.decode(x))
	}
	return points
}

// finish refines the kept rule on all the training outcomes, and verifies and rounds it.
func (s *synthesizer) finish(ctx, searchCtx context.Context, kept *fit, synthesis *Synthesis) (*Found, *Search, error) {
	const refineShare, raceShare = 0.35, 0.15
	const deviation, generationCount, finalistCount, templateWidth = 0.15, 20, 16, 1.5
	if kept == nil {
		if len(s.options.Starts) == 0 {
			return nil, nil, fmt.Errorf("%w: %w", ErrNothingCompared, searchCtx.Err())
		}
		found, err := s.evaluateFinalists(ctx, s.criterion, 0, s.options.Starts)
		if err != nil {
			return nil, nil, err
		}
		found.Stopped, found.CandidateCount = searchCtx.Err(), len(s.options.Starts)
		search, err := New(ctx, s.model, found.Rule, s.options)
		return found, search, err
	}
	g, coder := kept.withStream(refinementStream), kept.coder
	g.outcomes = newOutcomeSet(s.model.Weights())
	work := s.workPerCoefficient * float64(len(s.form.Stages)*(len(s.form.Features)+1))
	e := g.newEvolution(coder.decode, coder.encode(kept.best), slices.Repeat([]float64{deviation}, len(kept.best)))
	if err := e.advance(searchCtx, refineShare*work, generationCount); err != nil && !errors.Is(err, searchCtx.Err()) {
		return nil, nil, err
	}
	points := slices.Concat([]point{kept.best}, e.listFinalists(finalistCount/2, finalistCount), kept.finalists)
	points = points[:min(len(points), maxUnscreened)]
	final := finalRound{goal: g, space: newList(g.rule, points), work: raceShare * work, roundValues: true}
	final.fallback = kept.best
	found, err := s.chooseWinner(ctx, searchCtx, final)
	if err != nil {
		return nil, nil, err
	}
	found.CandidateCount = s.candidateCount + e.candidateCount
	searched := found.Rule
	if winner := findPoint(g.rule, found.Rule); winner != nil {
		synthesis.Form = coder.buildStaged(winner)
		p, err := runPilot(context.WithoutCancel(ctx), g, synthesis.Form, found.Rule)
		if err != nil {
			return nil, nil, err
		}
		synthesis.Typical = p.findTypical(synthesis.Form)
		if searched, err = coder.buildTemplate(winner, templateWidth); err != nil {
			return nil, nil, err
		}
		for i := range synthesis.Results {
			if result := &synthesis.Results[i]; slices.Equal(result.Features, synthesis.Form.Features) {
				result.Rule = found.Rule
			}
		}
	}
	search, err := New(ctx, s.model, searched, s.options)
	return found, search, err
}

// compareOwnRule searches the problem's own rule, and gives that if it is clearly the better one.
func (s *synthesizer) compareOwnRule(
	ctx, searchCtx context.Context, own *rule.Rule, found *Found, search *Search, synthesis *Synthesis,
) (*Found, *Search, error) {
	options := s.options
	options.Effort, options.Starts = ownRuleEffort*options.Effort, nil
	quick := options // the winner is verified in full only if it is the result
	quick.Runs = s.countComparisonRuns()
	ownSearch, err := New(ctx, s.model, own, quick)
	if err != nil {
		return nil, nil, err
	}
	ownFound, err := ownSearch.FindBest(ctx, searchCtx, s.criterion)
	if errors.Is(err, ErrNothingCompared) {
		found.Stopped = searchCtx.Err()
		return found, search, nil
	} else if err != nil {
		return nil, nil, err
	}
	result := &FeatureResult{Rule: ownFound.Rule}
	result.setFigures(ownFound.Figures, ownFound.Limits)
	if err := s.validateGain(ctx, result, found.Rule); err != nil {
		return nil, nil, err
	}
	if isFeasible := found.Limits == rule.LimitsMet; isFeasible != result.Feasible {
		result.Kept = result.Feasible
	}
	if synthesis.SpecRule, found.Stopped = result, ownFound.Stopped; !result.Kept {
		return found, search, nil
	}
	options.Starts = []rule.Policy{{Rule: ownFound.Rule}}
	if ownFound, err = ownSearch.WithOptions(options).FindBest(ctx, searchCtx, s.criterion); err != nil {
		return nil, nil, err
	}
	result.Rule = ownFound.Rule
	result.setFigures(ownFound.Figures, ownFound.Limits)
	return ownFound, ownSearch, nil
}

// countComparisonRuns gives the runs of each outcome for a rule that is not the result.
func (s *synthesizer) countComparisonRuns() int {
	const minRuns = 3000
	return cmp.Or(s.options.Runs, max(2, minRuns/len(s.model.Outcomes)))
}

func (r *FeatureResult) setFigures(f *rule.Figures, limits rule.LimitStatus) {
	r.Objective, r.ObjectiveError, r.Feasible = f.Objective, f.Error, limits == rule.LimitsMet
}

// evaluateResults gives each feature result its figures on the training outcomes.
func (s *synthesizer) evaluateResults(ctx context.Context, found *Found) error {
	options := s.getEvaluationOptions()
	options.Runs = s.countComparisonRuns()
	for i := range found.Synthesis.Results {
		result := &found.Synthesis.Results[i]
		if result.Rule == found.Rule {
			result.setFigures(found.Figures, found.Limits)
			continue
		}
		figures, err := rule.Evaluate(ctx, s.model, s.criterion, options, result.Rule)
		if err != nil {
			return err
		}
		result.setFigures(figures[0], figures[0].Limits)
	}
	return nil
}
