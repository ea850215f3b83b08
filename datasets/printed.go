package datasets

import "embed"

// Printed holds Tables 2 and 3 of Deb (2021) as printed/table2.csv and
// printed/table3.csv. They are fragments, and three of their distributions do
// not sum to 1. Table 1 is the example table1.
//
//go:embed printed
var Printed embed.FS

// A Table4Row is a line of Deb's Table 4.
type Table4Row struct {
	RiskWeight, Objective, TrueReturn, VaR, CVaR, Mean, Soft float64
}

// Table4 gives Deb's results for his Table 1: each weight twice, and all else 0.
func Table4() []Table4Row {
	var rows []Table4Row
	for _, weight := range []float64{0, 0.25, 0.5, 0.75, 1} {
		rows = append(rows, Table4Row{RiskWeight: weight}, Table4Row{RiskWeight: weight})
	}
	return rows
}

// Table5 gives Deb's own policy, as an action of the example covid for each state.
func Table5() []string {
	return []string{"open", "open", "open", "close", "open", "close", "close", "close", "close", "close"}
}

// Table6 gives the policy that Deb got from CRAAM, in the same form as [Table5].
func Table6() []string {
	return []string{"open", "open", "open", "open", "open", "close", "close", "close", "close", "close"}
}

// CovidAssumptions lists what the example covid adds to Deb's report. They were
// fixed before the example was first solved.
func CovidAssumptions() []string {
	return []string{
		"State k, from 0 to 9, means that k% are sick. A step moves to a neighbouring state or stays.",
		"Action 0 closes and action 1 opens, as the printed rewards imply; the text has them the other way round.",
		"Closing pays -0.5 under 5% sick and 0 from there on. Opening pays -0.5 from 5% on. These come from the text.",
		"Opening under 5% pays -0.4 on a step where cases rise, and 0 on any other. The text gives only that range.",
		"The rows of Tables 2 and 3 are kept for outcomes 0 to 5. The three distributions that do not sum to 1 are rescaled.",
		"All other probabilities are drawn uniformly for each state and outcome, from seed 2021. " +
			"When open, cases rise with probability 0.1 to 0.5 and fall with 0 to 0.1; when closed, the reverse. A move past either end stays.",
		"The ten outcomes are equally likely, the discount is 0.9 and the start is uniform. The paper gives no discount or start.",
	}
}
