package kernel

import "math"

// The kernels in this file are the loops of the robust search over one tableau. They work by slot, and read and
// write tables by row or column. Every index must lie within its table; the assembly does not check that.

// Take sets out[i] = source[indices[i]], for as many indices as out has, a multiple of Width.
// It prefetches the same entries of next.
func Take(out, source, next []float64, indices []int32) {
	if indices = indices[:len(out)]; useAVX2 {
		takeAVX2(out, source, next, indices)
		return
	}
	for i, index := range indices {
		out[i] = source[index]
	}
}

// ChargeCaps subtracts δ·caps[column] + barriers[row] from the excess of each slot.
func (s *Slots) ChargeCaps(excess, caps, barriers []float64) {
	if useAVX2 {
		chargeCapsAVX2(s, excess, caps, barriers)
		return
	}
	for i, slot := range s.Slots {
		excess[i] += s.Cells[slot.Diagonal]*caps[slot.Column] - barriers[s.Rows[i]]
	}
}

// StoreRegrets sets regret[row·stride] = max(0, −excess/δ) and minVisits[row·stride] = δ·least[row] for each slot.
// It returns the greatest excess, or 0 if that is greater.
func (s *Slots) StoreRegrets(regret, minVisits []float64, stride int, excess, least []float64) (maxExcess float64) {
	if useAVX2 {
		return storeRegretsAVX2(s, regret, minVisits, stride, excess, least)
	}
	for i, slot := range s.Slots {
		row, delta := int(s.Rows[i]), -s.Cells[slot.Diagonal]
		regret[row*stride], minVisits[row*stride] = Positive(-excess[i]/delta), least[row]*delta
		if excess[i] > maxExcess {
			maxExcess = excess[i]
		}
	}
	return maxExcess
}

// ComputeFlows sets each slot's flow to x[row]·max(least[row], net[column]/δ), and adds δ·flow to totals[column].
func (s *Slots) ComputeFlows(flows, totals, x, least, net []float64) {
	if useAVX2 {
		computeFlowsAVX2(s, flows, totals, x, least, net)
		return
	}
	for i, slot := range s.Slots {
		row, delta := s.Rows[i], -s.Cells[slot.Diagonal]
		flows[i] = x[row] * (least[row] + Positive(net[slot.Column]/delta-least[row]))
		totals[slot.Column] += delta * flows[i]
	}
}

// Positive is max(0, x) in two integer instructions.
func Positive(x float64) float64 {
	bits := math.Float64bits(x)
	return math.Float64frombits(bits &^ uint64(int64(bits)>>63))
}
