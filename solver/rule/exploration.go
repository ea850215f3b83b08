package rule

// A Trial is a candidate with approximate figures.
type Trial struct {
	Thresholds map[string]float64
	Objective  float64
	Measures   []float64 // as the model lists them
}

// An Exploration shows the candidates around a chosen one, all on the same runs.
type Exploration struct {
	Chosen Trial
	// Profiles has, for each threshold with a choice, the chosen rule with only that one
	// changed, by rising value.
	Profiles map[string][]Trial
	All      []Trial // those, some from all over the candidates, and some from near the chosen one
}
