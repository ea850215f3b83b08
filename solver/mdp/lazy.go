package mdp

// Lazy gives the model that makes one of m's moves with the given chance, and
// otherwise stays put. For a chain in continuous time that is Euler's method.
func (m *Model) Lazy(chance float64) *Model {
	lazy := *m
	lazy.Rate, lazy.Discount, lazy.Outcomes = 0, 1-chance*(1-m.Discount), make([]Outcome, len(m.Outcomes))
	moving := chance * m.Discount / lazy.Discount
	for w := range m.Outcomes {
		o := &m.Outcomes[w]
		into := o.Empty(m.NumPairs(), len(o.Next))
		for s := range m.NumStates() {
			for pair, end := m.Pairs(s); pair < end; pair++ {
				stay := 1 - moving
				next, prob := o.Arcs(pair)
				for i, t := range next {
					if int(t) == s {
						stay += moving * prob[i]
					} else {
						into.Next, into.Prob = append(into.Next, t), append(into.Prob, moving*prob[i])
					}
				}
				into.Next, into.Prob = append(into.Next, int32(s)), append(into.Prob, stay)
				into.EndPair(chance * o.Reward[pair])
			}
		}
		lazy.Outcomes[w] = into
	}
	return &lazy
}
