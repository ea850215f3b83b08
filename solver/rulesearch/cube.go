package rulesearch

import (
	"math"
	"math/rand/v2"
	"slices"

	"robustmdp/solver/rule"
)

// A cube maps the unit cube onto a rule's free thresholds. A listed threshold's coordinate is
// the rank of its value.
type cube struct {
	rule   *rule.Rule
	free   []int
	sorted [][]float64 // by threshold: its listed values, rising
}

func newCube(r *rule.Rule) *cube {
	c := &cube{rule: r}
	for i, t := range r.Thresholds {
		c.sorted = append(c.sorted, slices.Sorted(slices.Values(t.Candidates)))
		if !t.IsFixed() {
			c.free = append(c.free, i)
		}
	}
	return c
}

func (c *cube) decodeValue(threshold int, u float64) float64 {
	switch r, values := c.rule.Thresholds[threshold].Range, c.sorted[threshold]; {
	case r == nil:
		return values[min(len(values)-1, int(u*float64(len(values))))]
	case u >= 1:
		return r.To
	case r.Log:
		return r.From * math.Pow(r.To/r.From, u)
	default:
		return r.From + u*(r.To-r.From)
	}
}

func (c *cube) encodeValue(threshold int, value float64) float64 {
	switch r, values := c.rule.Thresholds[threshold].Range, c.sorted[threshold]; {
	case r == nil:
		return (float64(slices.Index(values, value)) + 0.5) / float64(len(values))
	case r.Log:
		return math.Log(value/r.From) / math.Log(r.To/r.From)
	default:
		return (value - r.From) / (r.To - r.From)
	}
}

// decode clamps x to the cube, and gives its point, or nil if that violates a constraint.
func (c *cube) decode(x []float64) point {
	p := make(point, len(c.sorted))
	for i := range p {
		p[i] = c.decodeValue(i, 0)
	}
	for k, i := range c.free {
		x[k] = min(max(x[k], 0), 1)
		p[i] = c.decodeValue(i, x[k])
	}
	if !c.rule.SatisfiesConstraints(p) {
		return nil
	}
	return p
}

func (c *cube) encode(p point) (x []float64) {
	for _, i := range c.free {
		x = append(x, c.encodeValue(i, p[i]))
	}
	return x
}

// samplePoints gives up to count random points that satisfy the constraints. Half of them favour
// the low end of each linear range, since a wide range may hide an optimum on a small scale.
func (c *cube) samplePoints(count int, seed uint64) (points []point) {
	const maxTrials, lowEndPower = 200_000, 4
	random, x := rand.New(rand.NewPCG(seed, 0)), make([]float64, len(c.free))
	for trial := 0; trial < maxTrials && len(points) < count; trial++ {
		for k, i := range c.free {
			x[k] = random.Float64()
			if r := c.rule.Thresholds[i].Range; trial%2 == 1 && r != nil && !r.Log && r.From >= 0 {
				x[k] = math.Pow(x[k], 1+(lowEndPower-1)*random.Float64())
			}
		}
		if p := c.decode(x); p != nil {
			points = append(points, p)
		}
	}
	return points
}

// listProfile gives the points that differ from centre in one threshold alone, by rising value. It
// has up to count evenly spread values and centre's own, less any that violate a constraint.
func (c *cube) listProfile(centre point, threshold, count int) (profile []point) {
	values := []float64{centre[threshold]}
	for i := range count {
		values = append(values, c.decodeValue(threshold, float64(i)/float64(count-1)))
	}
	slices.Sort(values)
	for _, value := range slices.Compact(values) {
		if p := centre.replaceValue(threshold, value); c.rule.SatisfiesConstraints(p) {
			profile = append(profile, p)
		}
	}
	return profile
}
