package population

// A Prior is the distribution of the model's outcomes: a weighted choice of a scenario and
// a row of draws, and then an independent value of each of that choice's free parameters.
type Prior struct {
	Names   []string // the parameters that are free in any choice, sorted
	Choices []Choice // at least one; their weights sum to 1

	// NewOutcome evaluates the constants and the initial counts, given a value for each of
	// Names. It ignores the values of parameters that are not free in the choice. The outcome
	// has weight 1 and no ID. An error means that the values make no valid outcome. It is safe
	// for concurrent use.
	NewOutcome func(choice int, values []float64) (Outcome, error)
}

// A Choice is a scenario, together with a row if the spec has a file of draws.
type Choice struct {
	Weight        float64
	Scenario      string         // empty if the spec has no scenarios
	Row           int            // from 1; 0 if the choice uses no row
	Distributions []Distribution // as Prior.Names; nil for a parameter that is not free. Choices share it
}

// A Distribution is continuous and not degenerate.
type Distribution interface {
	LogProb(x float64) float64
	CDF(x float64) float64
	Quantile(p float64) float64
}
