package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"robustmdp/cmd/internal/study"
)

// addInformation adds the value of information, and a spec's uncertain parameters.
func (s Solution) addInformation(d *Document) {
	information := s.Information.Value
	if information != nil {
		format := formatExact
		if s.IsSpec() {
			format = newRoundedFormatter(0)
		}
		if s.Result.Errors != nil {
			format = newRoundedFormatter(s.Result.ObjectiveError)
		}
		scope := "That is the most that any study could be worth."
		if s.Chosen.Rule != nil {
			scope = "That is the most that a study could be worth within this rule's candidates; " +
				"a rule of another form may gain more."
		}
		d.AddTextf("Knowing the %s in advance would make the objective %s, which is better by %s. %s",
			s.OutcomeNoun, format(information.Objective), format(information.Value), scope)
	}
	if !s.IsSpec() {
		return
	}
	header := []string{"parameter", "drives the cost", "changes the decision", "5%", "median", "95%"}
	isShown := []bool{true, information != nil, information != nil, true, true, true}
	var rows [][]any
	for _, name := range s.rankParameters() {
		row := []any{name, nil, nil}
		if information != nil {
			driver := information.Drivers[name]
			row[1], row[2] = formatCorrelation(driver.Return), formatCorrelation(driver.Regret)
		}
		values, weights := s.Epidemic.Parameter(name), s.Epidemic.Weights()
		stat.SortWeighted(values, weights)
		for _, level := range []float64{lowQuantile, 0.5, highQuantile} {
			row = append(row, FormatBrief(stat.Quantile(level, stat.Empirical, values, weights)))
		}
		rows = append(rows, filterColumns(row, isShown))
	}
	if d.AddTable(filterColumns(header, isShown), rows); rows != nil && information != nil {
		d.AddNote("The first two figures are rank correlations: with the cost, and with the regret of having " +
			"chosen without knowing. Only the second says what is worth finding out.")
	}
}

func formatCorrelation(x float64) Numeral { return Numeral(fmt.Sprintf("%+.2f", x)) }

// rankParameters lists a spec's uncertain parameters, by falling correlation with the regret if that is known.
func (s Solution) rankParameters() []string {
	return selectTop(s.Epidemic.Assumed, maxTextRows, func(name string) float64 {
		if s.Information.Value == nil {
			return 0
		}
		return math.Abs(s.Information.Value.Drivers[name].Regret)
	})
}

// addAssumptionsSection adds what is uncertain in a spec, which of that matters, and the worst outcomes.
func (s Solution) addAssumptionsSection(d *Document) {
	const worstCount, maxColumns = 5, 8
	e := s.Epidemic
	d.AddHeading("What is assumed, and what is worth finding out")
	s.addInformation(d)
	d.addOmission(s.Information.Err)
	if names := s.rankParameters(); names != nil {
		names = names[:min(len(names), maxColumns)]
		var rows [][]any
		for _, w := range s.findWorstOutcomes(s.Result.Returns, worstCount) {
			row := []any{e.Outcomes[w].ID, FormatBrief(study.ObjectiveValue(s.Result.Returns[w]))}
			for _, name := range names {
				row = append(row, FormatBrief(e.Parameter(name)[w]))
			}
			rows = append(rows, row)
		}
		header := []string{"the worst " + s.OutcomeNoun + "s", s.appendCostUnit(s.quantity())}
		d.AddTable(slices.Concat(header, names), rows)
	}
	var known []string
	for _, name := range e.Constants {
		if !e.Variables[name] && !e.Uncertain[name] && len(known) < maxPageRows {
			known = append(known, name+" "+FormatNumber(e.Parameter(name)[0]))
		}
	}
	if known != nil {
		d.AddNote("Taken as known: " + strings.Join(known, ", ") + ".")
	}
}
