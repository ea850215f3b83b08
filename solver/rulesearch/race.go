package rulesearch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"robustmdp/internal/parallel"
	"robustmdp/internal/rng"
	"robustmdp/internal/stats"
)

const (
	// A candidate is dropped when it is dropDeviates standard errors behind, or above a limit.
	dropDeviates = 3
	// A candidate is confirmed when it is confirmDeviates standard errors within every limit.
	// That leaves room for the fresh runs to confirm it again.
	confirmDeviates = 3
	// A lead below indifference, as a share of the objective, is not worth more runs.
	indifference = 0.003
	// A possible gain above materialGain, as such a share, is worth the reserve of work.
	materialGain = 0.02

	// minStandingsRuns, over all outcomes, are the first runs of any standings.
	minStandingsRuns = 256
	// A race with more outcomes than firstOutcomeCount starts on a sample of them.
	firstOutcomeCount = 512
	// maxStandingsCells bounds the memory of the standings to about 256 MB.
	maxStandingsCells = 16 << 20
	// maxRaceRuns, over all outcomes, end a race whatever its work.
	maxRaceRuns = 1 << 21

	// Up to maxUnscreened candidates enter the race with no screen.
	maxUnscreened = 48
	// challengerCount of the best in each round of the screen are tried in every outcome.
	challengerCount = 6
)

// A race finds the best candidate of a space within an amount of work. It screens the candidates on
// a few runs, and then doubles the runs of the survivors until one is left.
//
// A candidate is dropped for its cost only by a leader that is confirmed to meet the limits, and
// only if it would still be behind had the leader an event that no run has shown.
type race struct {
	goal
	space *space
	work  float64 // that is left, in nominal seconds
	// reserveWork is added to it if it runs out while a candidate may still be far better than the leader.
	reserveWork float64
	// minEventSize is the least cost of that event. It is raised when fresh runs have shown one.
	minEventSize float64

	leader *entry // nil until some candidates have been compared
	// evidence has each candidate's estimates of the limited measures from the most runs.
	evidence map[candidate][]stats.Estimate
	// hasUndecided says that some candidate was neither chosen nor shown to violate a limit.
	hasUndecided bool
	// claims are the estimates that the choice relies on.
	claims []claim
}

// A claim is that the winner's objective is no more than an estimate.
type claim struct {
	stats.Estimate
	biasBound float64
}

func (g goal) newRace(s *space, work float64) *race {
	return &race{goal: g, space: s, work: work, evidence: map[candidate][]stats.Estimate{}}
}

// run compares the given candidates first. After an error, leader may still be set.
func (r *race) run(ctx context.Context, given []candidate) error {
	alive := r.space.candidates
	first := alive
	if len(alive) > maxUnscreened {
		first = mergeCandidates(given, spreadCandidates(alive, 2*challengerCount))
	}
	if err := r.compareQuickly(ctx, first); err != nil {
		return err
	}
	if len(alive) > maxUnscreened {
		if err := r.challenge(ctx, first); err != nil {
			return err
		}
		var err error
		if alive, err = r.screen(ctx, alive); err != nil {
			return err
		}
	}
	return r.eliminate(ctx, mergeCandidates(alive, given))
}

// spreadCandidates gives the first, the last, and pseudo-random others.
func spreadCandidates(candidates []candidate, count int) []candidate {
	spread := []candidate{candidates[0], candidates[len(candidates)-1]}
	for i := range uint64(count - len(spread)) {
		spread = append(spread, candidates[rng.Key(i)%uint64(len(candidates))])
	}
	return spread
}

// onSample gives the race's goal on about count of its outcomes.
func (r *race) onSample(count int) goal {
	g := r.goal
	g.outcomes = r.outcomes.subsample(r.outcomes.weights, nil, count, 0.5)
	return g
}

// compareQuickly finds a leader on few runs, so that an early timeout has a result.
func (r *race) compareQuickly(ctx context.Context, candidates []candidate) error {
	const runCount = 32
	s := r.onSample(runCount/2).newStandings(r.space, candidates, runCount)
	if err := s.extendTo(ctx, runCount); err != nil {
		return err
	}
	r.leader = slices.MinFunc(s.entries, compareEntries)
	return nil
}

// extend adds runs to the standings, pays for them, and updates the leader.
func (r *race) extend(ctx context.Context, s *standings, total int) error {
	before := s.countRuns()
	if err := s.extendTo(ctx, total); err != nil {
		return err
	}
	r.work -= r.estimateWork(len(s.entries), s.countRuns()-before)
	for _, e := range s.entries {
		if len(r.limits) == 0 {
			break
		}
		if known := r.evidence[e.candidate]; known != nil && known[0].RunCount > e.measures[0].RunCount {
			e.measures, e.excess = known, r.computeExcess(known)
		}
		r.evidence[e.candidate] = e.measures
	}
	r.leader = slices.MinFunc(s.entries, compareEntries)
	return nil
}

// challenge tries some candidates and the leader in every outcome. A small limit takes many runs to
// confirm, and no candidate can be dropped for its cost until one is, so it adds runs for that.
func (r *race) challenge(ctx context.Context, candidates []candidate) error {
	candidates = mergeCandidates(candidates, []candidate{r.leader.candidate})
	s := r.onSample(firstOutcomeCount).newStandings(r.space, candidates, minStandingsRuns)
	for total := minStandingsRuns; ; total = 2 * s.countRuns() {
		if err := r.extend(ctx, s, total); err != nil {
			return err
		}
		leader := r.leader
		s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool {
			couldLead := leader.excess > 0 || e.objective.Mean < leader.objective.Mean
			return e != leader && (!couldLead || !r.needsRunsToConfirm(e))
		})
		const maxWorkShare = 0.25
		if isDone := len(s.entries) == 1 && !r.needsRunsToConfirm(leader); isDone ||
			r.estimateWork(len(s.entries), s.countRuns()) > maxWorkShare*r.work {
			return nil
		}
	}
}

// needsRunsToConfirm reports whether an entry seems well within the limits, and is unconfirmed
// chiefly because of the bound on unseen events.
func (r *race) needsRunsToConfirm(e *entry) bool {
	if e.excess == 0 || r.estimateExcess(e.measures, 1) > 0 {
		return false
	}
	for k, limit := range r.limits {
		m := e.measures[k]
		unseen := confirmDeviates * confirmDeviates * m.EventSize / m.RunCount
		if 2*unseen > limit-m.Mean && m.RunCount < float64(r.countMaxConfirmationRuns()) {
			return true
		}
	}
	return false
}

// eliminate doubles the runs, and drops the candidates that are no better than the leader, until
// that is alone or the work is spent. With very many outcomes it doubles those first.
func (r *race) eliminate(ctx context.Context, alive []candidate) error {
	outcomeCount := firstOutcomeCount
	s := r.onSample(outcomeCount).newStandings(r.space, alive, minStandingsRuns)
	for total := minStandingsRuns; ; {
		if err := r.extend(ctx, s, total); err != nil {
			return err
		}
		maxGain := r.dropDominated(s)
		total = 2 * s.countRuns()
		isSample, newRuns := s.outcomes.samplingFactor > r.outcomes.samplingFactor, s.countRuns()
		if isSample {
			newRuns = total
		}
		if maxGain > materialGain*math.Abs(r.leader.objective.Mean) && r.countAffordable(r.work/2, newRuns) < 2 {
			r.work, r.reserveWork = r.work+r.reserveWork, 0
		}
		// Half of the work is left for the later rounds.
		affordable := min(r.countAffordable(r.work/2, newRuns), r.countStorable(2*len(s.outcomes.indices)))
		isSettled := len(s.entries) == 1 || !slices.ContainsFunc(s.entries, r.isUndecided)
		if isSettled || total > maxRaceRuns || affordable < 2 {
			r.hasUndecided = r.hasUndecided || slices.ContainsFunc(s.entries, r.isUndecided)
			r.addClaim(s.outcomes, 0)
			return nil
		}
		r.truncate(s, affordable)
		if isSample {
			outcomeCount *= 2
			s, total = r.onSample(outcomeCount).newStandings(r.space, s.listCandidates(), minStandingsRuns), 1
		}
	}
}

// countStorable gives the number of entries that fit in memory.
func (r *race) countStorable(outcomeCount int) int {
	return max(2, maxStandingsCells/(r.countScores()*2*max(outcomeCount, minStandingsRuns)))
}

func (r *race) isUndecided(e *entry) bool { return r.boundExcessBelow(e.measures) == 0 }

// boundUnseenCost gives how much an event that none of runCount runs showed could add to the leader's cost.
func (r *race) boundUnseenCost(runCount float64) float64 {
	return stats.BoundUnseen(runCount) * max(r.minEventSize, r.leader.objective.EventSize)
}

// isRuledOut reports whether a candidate violates a limit. While no candidate is confirmed, it must
// also be further from the limits than the leader, which may have to stand as the nearest.
func (r *race) isRuledOut(measures []stats.Estimate) bool {
	excess := r.boundExcessBelow(measures)
	return excess > 0 && (r.leader.excess == 0 || excess >= r.estimateExcess(r.leader.measures, 0))
}

// dropDominated gives the most that a remaining candidate could still gain over the leader.
func (r *race) dropDominated(s *standings) (maxGain float64) {
	leader, leads := r.leader, make([]float64, len(s.entries))
	gains := make([]float64, len(s.entries))
	margin := r.boundUnseenCost(leader.objective.RunCount) - indifference*math.Abs(leader.objective.Mean)
	parallel.For(r.threads, len(s.entries), func(i int) {
		leads[i] = math.NaN()
		if e := s.entries[i]; e != leader && leader.excess == 0 {
			d := s.subtractObjectives(e, leader)
			noise := math.Hypot(stats.ToStudent(dropDeviates, d.Degrees)*d.StandardError, d.BiasBound)
			if gains[i] = noise + margin - d.Mean; gains[i] <= 0 {
				leads[i] = d.Mean
			}
		}
	})
	var kept []*entry
	minLead := math.Inf(1)
	for i, e := range s.entries {
		switch {
		case e != leader && r.isRuledOut(e.measures):
		case math.IsNaN(leads[i]):
			kept, maxGain = append(kept, e), max(maxGain, gains[i])
		default:
			minLead, r.hasUndecided = min(minLead, leads[i]), true
		}
	}
	if s.entries = kept; !math.IsInf(minLead, 1) {
		r.addClaim(s.outcomes, minLead)
	}
	return maxGain
}

// addClaim records that candidates were dropped for being lead behind the leader, on some outcomes.
func (r *race) addClaim(outcomes outcomeSet, lead float64) {
	objective := r.leader.objective
	c := claim{objective.Estimate, objective.BiasBound}
	c.Mean += max(0, lead)
	c.EventSize = max(c.EventSize, r.minEventSize)
	if factor := outcomes.samplingFactor; factor > 0 && len(outcomes.indices) > 1 {
		c.StandardError = max(c.StandardError, factor*objective.ComputeSamplingError(nil))
	}
	r.claims = append(r.claims, c)
}

// isContradicted reports whether fresh runs of the winner refute a claim. It is a score test: the
// noise is the search's own, since a few costly events inflate the fresh runs' variance too.
func (r *race) isContradicted(fresh *stats.Objective) bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool {
		c.StandardError *= math.Sqrt(1 + c.RunCount/fresh.RunCount)
		c.RunCount = min(c.RunCount, fresh.RunCount)
		tolerance := c.biasBound + max(fresh.BiasBound, indifference*math.Abs(c.Mean))
		return fresh.Mean > c.BoundAbove(dropDeviates)+tolerance
	})
}

// truncate keeps the leader and the most promising others, as the work allows no more.
func (r *race) truncate(s *standings, count int) {
	if len(s.entries) <= count {
		return
	}
	prospects := make([]prospect, len(s.entries))
	for i, e := range s.entries {
		prospects[i] = r.newProspect(e.candidate, e.objective.Mean, e.measures)
	}
	kept := mergeCandidates(r.selectPromising(prospects, count-1), []candidate{r.leader.candidate})
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool {
		_, isKept := slices.BinarySearch(kept, e.candidate)
		r.hasUndecided = r.hasUndecided || !isKept && r.isUndecided(e)
		return !isKept
	})
}

// A prospect is a candidate's rough cost, with an optimistic and a cautious estimate of its excess.
type prospect struct {
	candidate candidate
	cost      float64
	excesses  [2]float64
}

func (g goal) newProspect(c candidate, cost float64, measures []stats.Estimate) prospect {
	const optimistic, cautious = 0, 2 // standard errors
	return prospect{c, cost, [2]float64{g.estimateExcess(measures, optimistic), g.estimateExcess(measures, cautious)}}
}

// selectPromising gives up to count of the cheapest candidates that seem to meet the limits, half by
// each estimate. Of candidates that have acted alike on every run it takes the first. It reorders prospects.
func (g goal) selectPromising(prospects []prospect, count int) []candidate {
	chosen := map[candidate]bool{}
	var selected []candidate
	for pass := min(1, len(g.limits)); pass >= 0; pass-- {
		slices.SortFunc(prospects, func(a, b prospect) int {
			if a.excesses[pass] != b.excesses[pass] {
				return cmp.Compare(a.excesses[pass], b.excesses[pass])
			}
			return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.candidate, b.candidate))
		})
		for i := 0; i < len(prospects) && len(selected) < count/(pass+1); i++ {
			p := prospects[i]
			isDuplicate := i > 0 && p.cost == prospects[i-1].cost && p.excesses == prospects[i-1].excesses
			if !isDuplicate && !chosen[p.candidate] {
				chosen[p.candidate], selected = true, append(selected, p.candidate)
			}
		}
	}
	return selected
}
