package kernel

// The kernels in this file are the loops of the robust search over the outcomes. They take vectors of any length,
// which must all be as long as the first; the assembly does not check that.

// ComputeLoss returns what the row costs outcome w.
func (l *RowLosses) ComputeLoss(w int) float64 {
	capped := min(l.Regret[w], l.Caps[w])
	return l.Visits[w]*capped + l.MinVisits[w]*(l.Regret[w]-capped)
}

// Sum returns the weighted sum of the losses, and what that would be with infinite caps.
func (l *RowLosses) Sum(weights []float64) (sum, uncapped float64) {
	if useAVX2 {
		return sumLossesAVX2(l, weights)
	}
	for w, regret := range l.Regret {
		sum += weights[w] * l.ComputeLoss(w)
		uncapped += weights[w] * l.Visits[w] * regret
	}
	return sum, uncapped
}

// SubtractFrom subtracts scale times the losses from the returns.
func (l *RowLosses) SubtractFrom(returns []float64, scale float64) {
	if useAVX2 {
		subtractLossesAVX2(l, returns, scale)
		return
	}
	for w := range l.Regret {
		returns[w] -= scale * l.ComputeLoss(w)
	}
}

// DivideByExcess sets out = scale·x / (max(0, y − z) + tiny).
func DivideByExcess(out, x, y, z []float64, scale, tiny float64) {
	if useAVX2 {
		divideByExcessAVX2(out, x, y, z, scale, tiny)
		return
	}
	for i := range out {
		out[i] = scale * x[i] / (Positive(y[i]-z[i]) + tiny)
	}
}

// AddRamp sets out = max(floor, base + x·ramp), where ramp is level − y clamped to [0, limit].
func AddRamp(out, floor, base, x, y []float64, level, limit float64) {
	if useAVX2 {
		addRampAVX2(out, floor, base, x, y, level, limit)
		return
	}
	for i := range out {
		out[i] = max(floor[i], base[i]+x[i]*Positive(limit-Positive(limit-(level-y[i]))))
	}
}

// RaiseToward adds share·max(0, target − x) to x.
func RaiseToward(x, target []float64, share float64) {
	if useAVX2 {
		raiseTowardAVX2(x, target, share)
		return
	}
	for i := range x {
		x[i] += share * Positive(target[i]-x[i])
	}
}
