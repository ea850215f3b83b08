package view

import (
	"fmt"

	"robustmdp/solver"
	"robustmdp/solver/rule"
)

// remarkFormats take a threshold's name and its value.
var remarkFormats = map[rule.RemarkKind]string{
	rule.NoEffect:      "The threshold %[1]s makes no difference.",
	rule.NoEffectBelow: "The threshold %s makes no difference from %s down.",
	rule.NoEffectAbove: "The threshold %s makes no difference from %s up.",
	rule.AtLowest:      "The threshold %s is at the lowest of its candidates, %s; a lower one may do better.",
	rule.AtHighest:     "The threshold %s is at the highest of its candidates, %s; a higher one may do better.",
}

// SetRemarks words a result's ThresholdRemarks in its Remarks, which JSON and stored sweep cells carry.
func SetRemarks(r *solver.Result) {
	if r.Choice == nil || r.Remarks != nil {
		return
	}
	for _, remark := range r.ThresholdRemarks {
		sentence := fmt.Sprintf(remarkFormats[remark.Kind], remark.Threshold, formatThreshold(remark.Value))
		r.Remarks = append(r.Remarks, sentence)
	}
}
