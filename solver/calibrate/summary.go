package calibrate

import (
	"maps"
	"math"
	"slices"

	"robustmdp/internal/stats"
)

// A calibration has converged if every parameter and state is within these bounds, and so is its evidence.
const (
	MinESS              = 100
	MaxRHat             = 1.05
	MaxLogEvidenceError = 0.5
)

// A Summary describes a posterior, and how well the particles resolve it.
type Summary struct {
	Status    Status  `json:"status"`
	Until     float64 `json:"until"`                // the time of the hidden state
	UntilDate string  `json:"until_date,omitempty"` // the last day that is included
	Seed      uint64  `json:"seed"`

	ParticleCount  int `json:"particles"`
	ReplicateCount int `json:"replicates"`
	// AncestorCount is the number of particles from time 0 that have descendants, and
	// ParameterSetCount the effective number of distinct parameter sets among those.
	AncestorCount     int     `json:"distinct_ancestors"`
	ParameterSetCount float64 `json:"effective_parameter_sets"`
	// PriorRowCount is the number of rows of outcomes.draws that make up the prior, or 0.
	PriorRowCount int `json:"prior_rows,omitempty"`

	LogEvidence float64 `json:"log_evidence"`
	// LogEvidenceError is the half-width of a 95% confidence interval; nil if too few replicates have weight.
	LogEvidenceError *float64 `json:"log_evidence_error"`

	Parameters map[string]Marginal `json:"parameters"`
	// States has each compartment's total and each random walk, at Until.
	States       map[string]Marginal `json:"states"`
	Scenarios    map[string]float64  `json:"scenarios,omitempty"` // posterior probabilities
	Observations map[string]Fit      `json:"observations"`
}

// A Marginal is the posterior of one number.
type Marginal struct {
	Mean float64 `json:"mean"`
	SD   float64 `json:"sd"`
	Q05  float64 `json:"q05"`
	Q50  float64 `json:"q50"`
	Q95  float64 `json:"q95"`
	// ESS is the number of independent draws that would give the mean as precisely.
	ESS float64 `json:"ess"`
	// RHat is near 1 if groups of replicates agree, and nil if they cannot be compared.
	RHat *float64 `json:"rhat"`
}

// IsResolved reports whether ESS and RHat are within their bounds.
func (m Marginal) IsResolved() bool { return m.ESS >= MinESS && m.RHat != nil && *m.RHat <= MaxRHat }

// A Band is the quantiles of a distribution at a time.
type Band struct {
	Time float64 `json:"time" csv:"time"`
	Q05  float64 `json:"q05" csv:"q05"`
	Q25  float64 `json:"q25" csv:"q25"`
	Q50  float64 `json:"q50" csv:"q50"`
	Q75  float64 `json:"q75" csv:"q75"`
	Q95  float64 `json:"q95" csv:"q95"`
}

// newBand sorts values and weights.
func newBand(time float64, values, weights []float64) Band {
	q := stats.ComputeQuantiles(values, weights, 0.05, 0.25, 0.5, 0.75, 0.95)
	return Band{time, q[0], q[1], q[2], q[3], q[4]}
}

// ListUnresolved returns the names of the parameters, and then of the states, that are poorly resolved.
func (s *Summary) ListUnresolved() (names []string) {
	for _, marginals := range []map[string]Marginal{s.Parameters, s.States} {
		for _, name := range slices.Sorted(maps.Keys(marginals)) {
			if !marginals[name].IsResolved() {
				names = append(names, name)
			}
		}
	}
	return names
}

// IsEvidenceResolved reports whether the error of the log evidence is within its bound.
func (s *Summary) IsEvidenceResolved() bool {
	return s.LogEvidenceError != nil && *s.LogEvidenceError <= MaxLogEvidenceError
}

// IsResolved reports whether the replicates agree on the evidence, the parameters and the states.
func (s *Summary) IsResolved() bool { return s.IsEvidenceResolved() && len(s.ListUnresolved()) == 0 }

// IsPriorExhausted reports whether the prior is a sample in a file, and the data leaves few of its
// rows. More particles do not help then.
func (s *Summary) IsPriorExhausted() bool {
	const minRetainedShare = 0.1
	return s.ParameterSetCount < min(MinESS, minRetainedShare*float64(s.PriorRowCount))
}

// FindMinESS returns the smallest effective sample size of any parameter or state.
func (s *Summary) FindMinESS() float64 {
	if len(s.States) == 0 {
		return 0
	}
	smallest := math.Inf(1)
	for _, marginals := range []map[string]Marginal{s.Parameters, s.States} {
		for _, marginal := range marginals {
			smallest = min(smallest, marginal.ESS)
		}
	}
	return smallest
}

// summarize fills in all but the status and the observations.
func (p *problem) summarize(pool *pool) Summary {
	s := Summary{
		Until: p.until, UntilDate: formatDate(p.model, p.until), Seed: p.seed,
		ReplicateCount: len(pool.replicates), AncestorCount: len(pool.clusterWeights),
		Parameters: map[string]Marginal{}, States: map[string]Marginal{},
	}
	if len(pool.weights) == 0 {
		return s
	}
	for _, r := range pool.replicates {
		s.ParticleCount += r.Size
	}
	s.LogEvidence, s.LogEvidenceError = pool.estimateLogEvidence()
	p.summarizeChoices(pool, &s)
	for i, name := range p.layout.ParameterNames {
		s.Parameters[name] = pool.summarizeMarginal(func(at particle) float64 { return pool.getAncestor(at).Parameters[i] })
	}
	getFinalLayer := func(at particle) *layer {
		history := pool.replicates[at.replicate].History
		return &history[len(history)-1]
	}
	compartments := p.simulator.CellCompartments()
	for compartment, name := range p.model.Compartments {
		s.States[name] = pool.summarizeMarginal(func(at particle) (total float64) {
			final := getFinalLayer(at)
			for cell, count := range final.getNode(final.Cells, at.node) {
				if compartments[cell] == compartment {
					total += count
				}
			}
			return total
		})
	}
	for i, walk := range p.model.Walks {
		s.States[walk.Name] = pool.summarizeMarginal(func(at particle) float64 {
			final := getFinalLayer(at)
			return final.getNode(final.Walks, at.node)[i]
		})
	}
	return s
}

// summarizeChoices sets the scenarios' probabilities, and counts the parameter sets.
func (p *problem) summarizeChoices(pool *pool, s *Summary) {
	ancestors, weights := pool.listAncestors()
	choiceWeights := make([]float64, len(p.prior.Choices))
	for i, a := range ancestors {
		choiceWeights[a.Choice] += weights[i]
	}
	if s.ParameterSetCount = computeKishSize(weights); len(p.prior.Names) == 0 || p.prior.Choices[0].Row > 0 {
		s.ParameterSetCount = computeKishSize(choiceWeights)
	}
	s.Scenarios = map[string]float64{}
	for i, choice := range p.prior.Choices {
		if s.PriorRowCount = max(s.PriorRowCount, choice.Row); choice.Scenario != "" {
			s.Scenarios[choice.Scenario] += choiceWeights[i]
		}
	}
}

// summarizeWalks gives a band at the end of each stored period of each random walk.
func (p *problem) summarizeWalks(pool *pool) map[string][]Band {
	const drawCount = 2000
	draws := pool.draw(drawCount, p.seed)
	layerIndices := make([]int, len(draws)) // with the nodes in draws, they move back through time
	for i, at := range draws {
		layerIndices[i] = len(pool.replicates[at.replicate].History) - 1
	}
	bands := map[string][]Band{}
	for _, time := range slices.Backward(p.history.times) {
		values := make([][]float64, len(p.model.Walks))
		for i := range draws {
			at, history := &draws[i], pool.replicates[draws[i].replicate].History
			for layerIndices[i] > 0 && !isBefore(history[layerIndices[i]-1].Time, time) {
				at.node = history[layerIndices[i]].Parents[at.node]
				layerIndices[i]--
			}
			l := &history[layerIndices[i]]
			for walk, value := range l.getNode(l.Walks, at.node) {
				values[walk] = append(values[walk], value)
			}
		}
		for i, walk := range p.model.Walks {
			if time == p.until || isSameTime(time, math.Round(time/walk.Every)*walk.Every) {
				bands[walk.Name] = slices.Insert(bands[walk.Name], 0, newBand(time, values[i], nil))
			}
		}
	}
	return bands
}
