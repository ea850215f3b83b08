package mdptest

import (
	"math/big"

	"robustmdp/solver/mdp"
)

// ExactReturns is [Returns] in 300-bit arithmetic, for discounts so near 1, or
// rewards so far apart, that a float64 solve is no oracle. Each row is taken to sum to 1.
func ExactReturns(m *mdp.Model, policy mdp.Policy) []float64 {
	returns, n := make([]float64, len(m.Outcomes)), m.NumStates()
	number := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(300) }
	for w, o := range m.Outcomes {
		rows := make([][]*big.Float, n) // of (I − γP | r)
		for s, pair := range policy {
			for range n + 1 {
				rows[s] = append(rows[s], number(0))
			}
			if rows[s][s].SetInt64(1); pair == mdp.NoPair {
				continue
			}
			rows[s][s].Sub(rows[s][s], number(m.Discount))
			rows[s][n].SetFloat64(o.Reward[pair])
			next, prob := o.Arcs(int(pair))
			for i, t := range next {
				flow := number(0).Mul(number(m.Discount), number(prob[i]))
				rows[s][s].Add(rows[s][s], flow)
				rows[s][t].Sub(rows[s][t], flow)
			}
		}
		for i, pivot := range rows {
			for k, row := range rows {
				if k != i && row[i].Sign() != 0 {
					factor := number(0).Quo(row[i], pivot[i])
					for j := i; j <= n; j++ {
						row[j].Sub(row[j], number(0).Mul(factor, pivot[j]))
					}
				}
			}
		}
		total := number(0)
		for s, row := range rows {
			total.Add(total, number(0).Mul(number(m.Start(w)[s]), number(0).Quo(row[n], row[s])))
		}
		returns[w], _ = total.Float64()
	}
	return returns
}
