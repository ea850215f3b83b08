package exact

import (
	"robustmdp/internal/fault"
	"robustmdp/solver/internal/audit"
	"robustmdp/solver/internal/backend"
	"robustmdp/solver/mdp"
)

// validateBranching refuses limits and the VaR, unless the method branches or enumerates.
func validateBranching(p *problem, name backend.Method) error {
	hasLimits, hasVaR := p.Model.Limits != nil, p.Objective == backend.VaR && len(p.Model.Outcomes) > 1
	feature := "the objective var"
	if hasLimits {
		feature = "a limit on a measure"
	}
	switch {
	case !hasLimits && !hasVaR || name == backend.RuleSearch:
		return nil
	case p.horizon.IsAverage:
		return backend.Invalidf("%s cannot be optimised for the long-run average; use a discount near 1", feature)
	case p.horizon.Times != nil:
		return backend.Invalidf("%s cannot be optimised over a horizon in continuous time; "+
			"leave the horizon out, or search a rule's thresholds", feature)
	case name != backend.Search && name != backend.MILP && name != backend.LinearProgram:
		return backend.Refusef(fault.OtherMethod, backend.UseAuto, "method %s cannot optimise with %s", name, feature)
	case hasLimits && hasVaR && name == backend.Search:
		return backend.Invalidf("method search takes limits or the objective var, but not both; use method milp")
	}
	return nil
}

// reportLimits gives each of a table's limits with the plan's total.
func reportLimits(m *mdp.Model, v *audit.Verified) []backend.LimitResult {
	var limits []backend.LimitResult
	for _, limit := range m.Limits {
		limits = append(limits, backend.LimitResult{Limit: limit, Met: true})
	}
	for k, c := range m.Constraints {
		limit := &limits[c.Limit]
		limit.Value = c.Sense.Signed(v.ConstraintTotals[k])
		limit.Met = limit.Met && c.ComputeViolation(v.ConstraintTotals[k]) == 0
		if v.Prices != nil && (limit.ShadowPrice == nil || v.Prices[k] > *limit.ShadowPrice) { // one side binds at most
			limit.ShadowPrice = &v.Prices[k]
		}
	}
	return limits
}
