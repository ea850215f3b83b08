package sim

// A Leg is the part of a run between one recorded point and the next. The leg
// that ends at the first point holds the first state alone.
type Leg struct {
	States  []int32 // every state passed, both ends included
	Pair    int     // what the plan takes next, or mdp.NoPair
	Outcome int

	// In continuous time, States has an entry for each stay, and these say which pair
	// was in force and for how many of the model's steps.
	Pairs   []int32
	Lengths []float64

	Reward     float64 // sum over the leg's steps
	Discounted float64 // the same, discounted to the start of the run
}

// State is where the leg ends.
func (l *Leg) State() int32 { return l.States[len(l.States)-1] }

// A Measure is a quantity to record at every point of a run.
type Measure struct {
	Read       func(*Leg) float64 // must be safe for concurrent use
	Cumulative bool               // record the running total of the readings
	// Combine, if not nil, gives what to record from the last record and the reading.
	Combine func(previous, reading float64) float64
}

// Level measures a value that each state has, such as the number infected.
func Level(of []float64) Measure {
	return Measure{Read: func(l *Leg) float64 { return of[l.State()] }}
}

// Rise adds up the increases of a level since the last point. It looks at every
// step, so a recovery never hides an infection between the same two points.
func Rise(of []float64) Measure {
	return Measure{Read: func(l *Leg) float64 {
		sum, before := 0.0, of[l.States[0]]
		for _, state := range l.States[1:] {
			sum += max(0, of[state]-before)
			before = of[state]
		}
		return sum
	}}
}

// Total gives the running total of a measure.
func (m Measure) Total() Measure { return Measure{Read: m.Read, Cumulative: true} }
