package milp

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"

	"robustmdp/solver/mdp"
)

// Some readers take no line longer than 255 characters.
const (
	termsPerLine = 3
	commentWidth = 200
)

// WriteLP writes the program in CPLEX's LP format. Its objective is in the
// user's terms: costs are minimised.
func (p *Program) WriteLP(w io.Writer) error {
	out, a := bufio.NewWriter(w), &p.matrix
	columns, rows := p.names()
	p.writeLegend(out, `\`)
	term := func(k int, value float64, column string) {
		if k > 0 && k%termsPerLine == 0 {
			fmt.Fprint(out, "\n ")
		}
		fmt.Fprintf(out, " %+g %s", value, column)
	}
	fmt.Fprintf(out, "%s\n objective:", map[mdp.Sense]string{mdp.Maximize: "Maximize", mdp.Minimize: "Minimize"}[p.model.Sense])
	for j, cost := range a.Cost {
		term(j, p.model.Sense.Signed(cost), columns[j])
	}
	fmt.Fprint(out, "\nSubject To\n")
	first, column, value := p.byRow()
	for i, name := range rows {
		fmt.Fprintf(out, " %s:", name)
		for k := first[i]; k < first[i+1]; k++ {
			term(int(k-first[i]), value[k], columns[column[k]])
		}
		relation, _, side := p.relation(i)
		fmt.Fprintf(out, " %s %g\n", relation, side)
	}
	b := p.model.NumPairs()
	fmt.Fprintf(out, "Bounds\n %g <= b <= %g\nBinary\n", a.Lower[b], a.Upper[b])
	for j, name := range columns {
		if a.Integer[j] == 1 {
			fmt.Fprintf(out, " %s\n", name)
		}
	}
	fmt.Fprint(out, "End\n")
	return out.Flush()
}

// WriteMPS writes the same program as [Program.WriteLP], in free MPS format. Readers
// disagree on how to ask for a maximum, so a reward is negated and minimised.
func (p *Program) WriteMPS(w io.Writer) error {
	out, a := bufio.NewWriter(w), &p.matrix
	columns, rows := p.names()
	p.writeLegend(out, "*")
	if p.model.Sense == mdp.Maximize {
		fmt.Fprintln(out, "* The objective is minimised, so it is the negative of the reward.")
	}
	fmt.Fprint(out, "NAME srmilp FREE\nROWS\n N objective\n")
	for i, name := range rows {
		_, letter, _ := p.relation(i)
		fmt.Fprintf(out, " %s %s\n", letter, name)
	}
	b := p.model.NumPairs()
	fmt.Fprint(out, "COLUMNS\n MARKER 'MARKER' 'INTORG'\n")
	for j, name := range columns {
		if j == b {
			fmt.Fprint(out, " MARKER 'MARKER' 'INTEND'\n")
		}
		if a.Cost[j] != 0 {
			fmt.Fprintf(out, " %s objective %g\n", name, -a.Cost[j])
		}
		for k := a.First[j]; k < a.First[j+1]; k++ {
			fmt.Fprintf(out, " %s %s %g\n", name, rows[a.Row[k]], a.Value[k])
		}
	}
	fmt.Fprint(out, "RHS\n")
	for i, name := range rows {
		if _, _, side := p.relation(i); side != 0 {
			fmt.Fprintf(out, " side %s %g\n", name, side)
		}
	}
	fmt.Fprint(out, "BOUNDS\n")
	for j, name := range columns {
		if j < b {
			fmt.Fprintf(out, " UP bound %s 1\n", name)
		} else if a.Integer[j] == 1 {
			fmt.Fprintf(out, " BV bound %s\n", name)
		}
	}
	fmt.Fprintf(out, " LO bound b %g\n UP bound b %g\nENDATA\n", a.Lower[b], a.Upper[b])
	return out.Flush()
}

// names are made of numbers alone, so no label can be read as part of the program.
func (p *Program) names() (columns, rows []string) {
	var states, pairs []string
	for _, s := range p.states {
		states = append(states, fmt.Sprintf("_s%d", s))
		for pair, end := p.model.Pairs(s); pair < end; pair++ {
			pairs = append(pairs, fmt.Sprintf("_s%d_a%d", s, p.model.PairAction[pair]))
		}
	}
	each := func(names []string, kind string, items []string, outcome string) []string {
		for _, item := range items {
			names = append(names, kind+item+outcome)
		}
		return names
	}
	columns, rows = append(each(nil, "pi", pairs, ""), "b"), each(nil, "choose", states, "")
	for _, w := range p.outcomes {
		outcome := fmt.Sprintf("_w%d", w)
		columns = append(each(columns, "u", pairs, outcome), "y"+outcome)
		rows = append(each(each(rows, "flow", states, outcome), "link", pairs, outcome), "tail"+outcome)
	}
	for k := range p.model.Constraints {
		rows = append(rows, fmt.Sprintf("limit_%d", k))
	}
	if p.criterion.UseVaR {
		rows = append(rows, "quantile")
	}
	return columns, rows
}

// writeLegend says in comments what the names stand for. Ids are quoted in
// printable ASCII, so none can end its comment.
func (p *Program) writeLegend(out io.Writer, mark string) {
	comment := func(format string, args ...any) {
		for line := range slices.Chunk(fmt.Appendf(nil, format, args...), commentWidth) {
			fmt.Fprintf(out, "%s %s\n", mark, line)
		}
	}
	m := p.model
	comment("Soft-robust MILP with lambda %g, alpha %g and discount %g.", p.criterion.Lambda, p.criterion.Alpha, m.Discount)
	comment("pi is 1 where a state takes an action; u counts its discounted uses in an outcome.")
	comment("The value at risk is b times %g, and y is an outcome's shortfall in the same unit.", m.Sense.Signed(p.unit))
	for k, c := range m.Constraints {
		measure, unit := m.Limits[c.Limit].Measure, p.constraintUnits[k]
		comment("limit_%d is on measure %+q in units of %g, negated for an upper limit.", k, measure, unit)
	}
	for s, id := range m.States.IDs {
		comment("s%d is state %+q", s, id)
	}
	for a, id := range m.Actions.IDs {
		comment("a%d is action %+q", a, id)
	}
	for _, w := range p.outcomes {
		comment("w%d is outcome %+q", w, m.Outcomes[w].ID)
	}
}

// relation gives a row's kind as LP and MPS spell it, and its right-hand side.
func (p *Program) relation(row int) (lp, mps string, side float64) {
	switch lower, upper := p.matrix.RowLower[row], p.matrix.RowUpper[row]; {
	case math.IsInf(lower, -1):
		return "<=", "L", upper
	case math.IsInf(upper, 1):
		return ">=", "G", lower
	default:
		return "=", "E", lower
	}
}

// byRow transposes the matrix: row i has the entries first[i] ≤ k < first[i+1].
func (p *Program) byRow() (first, column []int32, value []float64) {
	a := &p.matrix
	first, column, value = make([]int32, len(a.RowLower)+1), make([]int32, len(a.Row)), make([]float64, len(a.Row))
	for _, i := range a.Row {
		first[i+1]++
	}
	for i := range a.RowLower {
		first[i+1] += first[i]
	}
	free := slices.Clone(first)
	for j := range a.Cost {
		for k := a.First[j]; k < a.First[j+1]; k++ {
			i := a.Row[k]
			column[free[i]], value[free[i]] = int32(j), a.Value[k]
			free[i]++
		}
	}
	return first, column, value
}
