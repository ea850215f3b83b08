package stats_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/internal/stats"
	"robustmdp/solver/risk"
)

func makeEqualWeights(n int) []float64 { return slices.Repeat([]float64{1 / float64(n)}, n) }

func drawSample(means []float64, replicates int, draw func(mean float64) float64) stats.Sample {
	s := stats.Sample{Weights: makeEqualWeights(len(means))}
	for range replicates {
		for _, mean := range means {
			s.Values = append(s.Values, draw(mean))
		}
	}
	return s
}

func TestProportionCoversByBinomialLaw(t *testing.T) {
	for _, n := range []int{20, 400, 10_000} {
		for _, p := range []float64{1e-5, 1e-3, 0.02, 0.5, 0.99} {
			coverage := 0.0
			for k := range n + 1 {
				if e := stats.EstimateProportion(k, n); math.Abs(e.Mean-p) <= e.HalfWidth95() {
					coverage += distuv.Binomial{N: float64(n), P: p}.Prob(float64(k))
				}
			}
			if coverage < 0.945 {
				t.Errorf("n = %d, p = %g: coverage %.3f", n, p, coverage)
			}
		}
	}
}

func TestOneRunHasNoErrorAndConstantHasZero(t *testing.T) {
	if e := stats.EstimateMean([]float64{3}); e.Mean != 3 || !math.IsNaN(e.HalfWidth95()) {
		t.Errorf("one run: %+v", e)
	}
	constant := drawSample(make([]float64, 7), 3, func(float64) float64 { return 0.1 })
	if o := constant.EstimateObjective(risk.Default); o.Mean != 0.1 || o.HalfWidth95() != 0 {
		t.Errorf("constant: %+v", o.Estimate)
	}
}

func TestStudentExpansionMatchesQuantile(t *testing.T) {
	expected := distuv.StudentsT{Sigma: 1, Nu: 30}.Quantile(distuv.UnitNormal.CDF(3))
	if actual := stats.ToStudent(3, 30); math.Abs(actual/expected-1) > 1e-3 {
		t.Errorf("got %g, expected %g", actual, expected)
	}
}

func TestObjectiveIsDebiasedAndCovered(t *testing.T) {
	const trials, outcomeCount = 200, 200
	criterion, random := risk.Criterion{Lambda: 1, Alpha: 0.9}, rand.New(rand.NewPCG(1, 1))
	noises := map[string]func(float64) float64{
		"normal": func(mean float64) float64 { return mean + 3*random.NormFloat64() },
		"skewed": func(mean float64) float64 { return mean + 3*(random.ExpFloat64()-1) },
	}
	for name, draw := range noises {
		for _, spread := range []float64{0, 0.3, 1, 5} {
			means := make([]float64, outcomeCount)
			for w := range means {
				means[w] = spread * distuv.UnitNormal.Quantile((float64(w)+0.5)/outcomeCount)
			}
			truth := stat.Mean(means[outcomeCount*9/10:], nil)
			var bias, plugInBias, coverage float64
			for range trials {
				o := drawSample(means, 10, draw).EstimateObjective(criterion)
				bias, plugInBias = bias+(o.Mean-truth)/trials, plugInBias+(o.Mean+o.Bias-truth)/trials
				if math.Abs(o.Mean-truth) <= o.HalfWidth95() {
					coverage += 1.0 / trials
				}
			}
			if math.Abs(bias) > plugInBias/3 || coverage < 0.92 {
				t.Errorf("%s, spread %g: bias %.3f (plug-in %.3f), coverage %.2f",
					name, spread, bias, plugInBias, coverage)
			}
		}
	}
}

func TestPairedDifferenceCancelsCommonNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	a := drawSample([]float64{1, 2, 30}, 50, func(mean float64) float64 { return mean + random.NormFloat64() })
	b := stats.Sample{Weights: a.Weights, Values: slices.Clone(a.Values)}
	floats.AddConst(2, b.Values)
	d := b.EstimateObjective(risk.Default).Subtract(a.EstimateObjective(risk.Default))
	if math.Abs(d.Mean-2) > 1e-9 || d.HalfWidth95() > 1e-6 {
		t.Errorf("difference %g ± %g, expected 2 ± 0", d.Mean, d.HalfWidth95())
	}
}

func TestSamplingErrorsMatchRepeatedDraws(t *testing.T) {
	const outcomeCount = 500
	random := rand.New(rand.NewPCG(3, 3))
	var objectives, deltaErrors, bootstrapErrors []float64
	stratum := random.Perm(outcomeCount)
	for trial := range 300 {
		s := drawSample(make([]float64, outcomeCount), 1, func(float64) float64 { return random.NormFloat64() })
		o := s.EstimateObjective(risk.Default)
		objectives, deltaErrors = append(objectives, o.Mean), append(deltaErrors, o.ComputeSamplingError(nil))
		if trial < 5 {
			bootstrapErrors = append(bootstrapErrors, stats.Bootstrap(s.Weights, [][]int{stratum}, 1,
				func(weights []float64) float64 {
					return stats.Sample{Weights: weights, Values: s.Values}.EstimateObjective(risk.Default).Mean
				}))
		}
	}
	expected := stat.StdDev(objectives, nil)
	for _, actual := range []float64{stat.Mean(deltaErrors, nil), stat.Mean(bootstrapErrors, nil)} {
		if math.Abs(actual/expected-1) > 0.15 {
			t.Errorf("standard error %g, expected %g", actual, expected)
		}
	}
}

func TestQuantilesUseOutcomeWeights(t *testing.T) {
	s := stats.Sample{Weights: []float64{0.9, 0.1}, Values: []float64{1, 10, 2, 20}}
	if actual := s.ComputeQuantiles(0.4, 0.8, 0.99); !slices.Equal(actual, []float64{1, 2, 20}) {
		t.Errorf("got %v", actual)
	}
}
