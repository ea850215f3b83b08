package rule

// A Remark is a finding about the value that a search chose for a threshold.
type Remark struct {
	Threshold string     `json:"threshold"`
	Kind      RemarkKind `json:"kind"`
	Value     float64    `json:"value"`
}

// A RemarkKind says what was found.
type RemarkKind string

// The kinds of remark.
const (
	NoEffect      RemarkKind = "no_effect"       // every value gives the same decisions
	NoEffectBelow RemarkKind = "no_effect_below" // every lower value does
	NoEffectAbove RemarkKind = "no_effect_above" // every higher value does
	AtLowest      RemarkKind = "at_lowest"       // the value is the lowest allowed, and a lower one may do better
	AtHighest     RemarkKind = "at_highest"
)
