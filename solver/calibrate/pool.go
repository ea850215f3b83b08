package calibrate

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"robustmdp/internal/stats"
)

// chainCount is the number of groups that the replicates are dealt into for R-hat.
const chainCount = 4

// A pool is the stored particles of some replicates, weighted by evidence.
type pool struct {
	replicates []*replicate
	// By particle.
	particles []particle
	weights   []float64 // they sum to 1
	clusters  []int32   // index in clusterWeights
	// A cluster is the descendants of one ancestor.
	clusterWeights []float64
}

// A particle is one of a replicate's stored particles.
type particle struct{ replicate, node int32 }

func newPool(replicates []*replicate) *pool {
	p := &pool{replicates: replicates}
	if !slices.ContainsFunc(replicates, (*replicate).hasParticles) {
		return p
	}
	logMasses := computeLogMasses(replicates)
	logTotal := floats.LogSumExp(logMasses)
	for i, r := range replicates {
		weight := math.Exp(logMasses[i]-logTotal) / float64(len(r.Families))
		firstCluster := int32(len(p.clusterWeights))
		p.clusterWeights = append(p.clusterWeights, make([]float64, len(r.Ancestors))...)
		for node, family := range r.Families {
			p.particles = append(p.particles, particle{int32(i), int32(node)})
			p.weights, p.clusters = append(p.weights, weight), append(p.clusters, firstCluster+family)
			p.clusterWeights[firstCluster+family] += weight
		}
	}
	return p
}

// computeLogMasses returns the log of each replicate's share times its evidence.
func computeLogMasses(replicates []*replicate) []float64 {
	logMasses := make([]float64, len(replicates))
	for i, r := range replicates {
		logMasses[i] = math.Log(float64(r.Share)) + r.LogEvidence
	}
	return logMasses
}

func (p *pool) countShares() (total int) {
	for _, r := range p.replicates {
		total += r.Share
	}
	return total
}

func (p *pool) getAncestor(at particle) *ancestor {
	r := p.replicates[at.replicate]
	return &r.Ancestors[r.Families[at.node]]
}

// listAncestors returns the ancestor and the weight of each cluster.
func (p *pool) listAncestors() (ancestors []ancestor, weights []float64) {
	for _, r := range p.replicates {
		ancestors = append(ancestors, r.Ancestors...)
	}
	return ancestors, p.clusterWeights
}

// draw returns an equally weighted sample in random order, so that any prefix is a sample too.
func (p *pool) draw(count int, key uint64) []particle {
	picks := make([]int32, count)
	sampleSystematic(picks, p.weights, drawUniform(key))
	rand.New(rand.NewPCG(key, key)).Shuffle(count, func(i, j int) { picks[i], picks[j] = picks[j], picks[i] })
	return gather(p.particles, picks)
}

// estimateLogEvidence also returns the half-width of a 95% confidence interval, or nil if that takes
// more replicates. The jackknife makes it wide when one replicate has nearly all the weight.
func (p *pool) estimateLogEvidence() (logEvidence float64, halfWidth *float64) {
	logMasses, shares := computeLogMasses(p.replicates), p.countShares()
	logEvidence = floats.LogSumExp(logMasses) - math.Log(float64(shares))
	if len(logMasses) < 2 {
		return logEvidence, nil
	}
	without := make([]float64, len(logMasses))
	for i, r := range p.replicates {
		others := slices.Concat(logMasses[:i], logMasses[i+1:])
		without[i] = floats.LogSumExp(others) - math.Log(float64(shares-r.Share))
	}
	degrees := float64(len(without) - 1)
	standardError := math.Sqrt(degrees * stat.PopVariance(without, nil))
	return logEvidence, keepFinite(stats.ToStudent(stats.Z95, degrees) * standardError)
}

func keepFinite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

// summarizeMarginal describes the posterior of one number of each particle.
func (p *pool) summarizeMarginal(getValue func(particle) float64) Marginal {
	values := make([]float64, len(p.particles))
	for i, at := range p.particles {
		values[i] = getValue(at)
	}
	// Clusters are independent, so their ESS bounds that of a sample that shows no variation.
	marginal := Marginal{Mean: values[0], ESS: computeKishSize(p.clusterWeights), RHat: new(1.0)}
	if floats.Min(values) < floats.Max(values) {
		marginal.Mean, marginal.SD = stat.PopMeanStdDev(values, p.weights)
		marginal.ESS, marginal.RHat = p.computeESS(values, marginal), p.computeRHat(values)
	}
	quantiles := stats.ComputeQuantiles(values, slices.Clone(p.weights), 0.05, 0.5, 0.95)
	marginal.Q05, marginal.Q50, marginal.Q95 = quantiles[0], quantiles[1], quantiles[2]
	return marginal
}

// computeESS is the posterior variance over the variance of the estimated mean. That is the sum over
// clusters of (Σ w·(x − mean))² (Chan and Lai, 2013). Each cluster pulls the mean towards itself, so the
// terms are divided by (1 − its weight)², as in the jackknife: one dominant cluster gives an ESS of 1.
func (p *pool) computeESS(values []float64, marginal Marginal) float64 {
	sums := make([]float64, len(p.clusterWeights))
	for i, value := range values {
		sums[p.clusters[i]] += p.weights[i] * (value - marginal.Mean)
	}
	clusterSize := computeKishSize(p.clusterWeights)
	variance := 0.0
	for cluster, sum := range sums {
		shift := sum / (1 - p.clusterWeights[cluster])
		variance += shift * shift
	}
	ess := marginal.SD * marginal.SD / variance
	if !(ess > 1) {
		return 1
	}
	// A few clusters cannot show that they agree.
	const maxGainOverClusters = 20
	return min(ess, computeKishSize(p.weights), 1+maxGainOverClusters*(clusterSize-1))
}

// computeRHat is √(1 + B/W), for the variance B between the means of chainCount groups of replicates and
// the mean variance W within them (Gelman and Rubin, 1992). Each group is pooled by its own evidence.
// It is nil if there is one group, or if the groups differ and none varies.
func (p *pool) computeRHat(values []float64) *float64 {
	var members [chainCount][]*replicate
	var memberValues [chainCount][]float64
	for i, r := range p.replicates {
		chain, count := i%chainCount, len(r.Families)
		members[chain], memberValues[chain] = append(members[chain], r), append(memberValues[chain], values[:count]...)
		values = values[count:]
	}
	var means, variances []float64
	for chain := range chainCount {
		if len(memberValues[chain]) > 0 {
			mean, variance := stat.PopMeanVariance(memberValues[chain], newPool(members[chain]).weights)
			means, variances = append(means, mean), append(variances, variance)
		}
	}
	return keepFinite(math.Sqrt(1 + stat.Variance(means, nil)/stat.Mean(variances, nil)))
}
