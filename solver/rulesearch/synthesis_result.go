package rulesearch

import "robustmdp/solver/rule"

// A Synthesis says how a rule was synthesised.
type Synthesis struct {
	// Form is the best synthesised rule. It is the result unless SpecRule is kept.
	Form    *rule.Staged    `json:"staged_rule"`
	Results []FeatureResult `json:"feature_results"` // for each prefix of the features
	// SpecRule is the best candidate of the problem's own rule, if it has one. Its gain is over Form.
	SpecRule           *FeatureResult `json:"spec_rule,omitempty"`
	ValidationOutcomes int            `json:"validation_outcomes"`
	Typical            rule.Typical   `json:"typical"`
}

// A FeatureResult has the figures of the best rule that reads some features.
type FeatureResult struct {
	Features       []rule.Feature `json:"features,omitempty"`
	Objective      float64        `json:"objective"`
	ObjectiveError float64        `json:"objective_error"`
	TestObjective  *float64       `json:"test_objective"` // nil with no held-out outcomes
	// ValidationGain is by how much the objective is below that of the last rule kept, on outcomes
	// that the search did not see. Its error is the half-width of a 95% confidence interval.
	ValidationGain      float64 `json:"validation_gain"`
	ValidationGainError float64 `json:"validation_gain_error"`
	Kept                bool    `json:"kept"`
	Feasible            bool    `json:"feasible"` // it is confirmed to meet every limit

	Rule *rule.Rule `json:"-"`
}
