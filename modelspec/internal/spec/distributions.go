package spec

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"robustmdp/modelspec/internal/yamlfile"
	"robustmdp/solver/population"
)

// A sampler is a distribution with a source of random numbers.
type sampler interface {
	population.Distribution
	distuv.Rander
}

// A distribution is a prior as it was written.
type distribution struct {
	newSampler   func(rand.Source) sampler
	isDegenerate bool // it has only one value
}

func (e *epidemicSpec) readDistribution(v yamlfile.Value) *distribution {
	d := new(distribution)
	switch v.Key {
	case "uniform":
		return newUniform(e.readRange(v))
	case "triangular":
		f := v.Fields("low", "mode", "high")
		low, mode, high := e.readTime(f["low"]), e.readTime(f["mode"]), e.readTime(f["high"])
		if low == high && mode == low {
			return newUniform(low, high)
		} else if low > mode || mode > high {
			v.Fail(fmt.Sprintf("triangular has low %g, mode %g and high %g", low, mode, high),
				"make low <= mode <= high")
		}
		d.newSampler = func(src rand.Source) sampler { return distuv.NewTriangle(low, high, mode, src) }
	case "normal":
		f := v.Fields("mean", "sd")
		mean, sd := e.readTime(f["mean"]), f["sd"].NonNegative()
		d.newSampler = func(src rand.Source) sampler { return distuv.Normal{Mu: mean, Sigma: sd, Src: src} }
		d.isDegenerate = sd == 0
	case "lognormal":
		f := v.Fields("meanlog", "sdlog")
		mean, sd := f["meanlog"].Real(), f["sdlog"].NonNegative()
		d.newSampler = func(src rand.Source) sampler { return distuv.LogNormal{Mu: mean, Sigma: sd, Src: src} }
		d.isDegenerate = sd == 0
	case "gamma":
		f := v.Fields("shape", "rate")
		shape, rate := f["shape"].Positive(), f["rate"].Positive()
		d.newSampler = func(src rand.Source) sampler { return distuv.Gamma{Alpha: shape, Beta: rate, Src: src} }
	case "beta":
		f := v.Fields("a", "b")
		a, b := f["a"].Positive(), f["b"].Positive()
		d.newSampler = func(src rand.Source) sampler { return beta{distuv.Beta{Alpha: a, Beta: b, Src: src}} }
	default:
		v.FailUnknown("distribution", v.Key, []string{"uniform", "triangular", "normal", "lognormal", "gamma", "beta"})
	}
	return d
}

func newUniform(low, high float64) *distribution {
	newSampler := func(src rand.Source) sampler { return distuv.Uniform{Min: low, Max: high, Src: src} }
	return &distribution{newSampler, low == high}
}

func (e *epidemicSpec) readRange(v yamlfile.Value) (low, high float64) {
	if !v.IsList() || len(v.Items()) != 2 {
		v.Fail("uniform needs two numbers", "write it as [low, high], with decimal points")
		return 0, 0
	}
	if low, high = e.readTime(v.Items()[0]), e.readTime(v.Items()[1]); low > high {
		v.Fail(fmt.Sprintf("uniform runs from %g down to %g", low, high), "put the lower number first")
	}
	return low, high
}

func (d *distribution) drawSample(s sample) []float64 {
	draws, from := make([]float64, s.size), d.newSampler(s.source())
	for i := range draws {
		draws[i] = from.Rand()
	}
	return draws
}

// beta is gonum's, which divides one gamma variable by its sum with another. With tiny
// shapes both may be too small for a float64. Their logarithms are then exponential, with
// the shapes as rates, so one swamps the other, and the first with a chance of a/(a + b).
type beta struct{ distuv.Beta }

func (b beta) Rand() float64 {
	if x := b.Beta.Rand(); !math.IsNaN(x) {
		return x
	}
	return distuv.Bernoulli{P: b.Mean(), Src: b.Src}.Rand()
}
