package reproduce

import (
	"bytes"
	"fmt"
	"slices"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/study"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/sim"
	"robustmdp/solver/trajectory"
)

const (
	days       = 100 // the paper's text gives no length
	manyRuns   = 10_000
	paperRuns  = 3
	cumulative = 2 // a table's quantities begin with the state, its rise and their total
)

// simulate plays Table 6 and then Table 5 on common random numbers.
func (j *job) simulate() (view.Simulation, error) {
	five, six := j.printedPolicies()
	daily := *j.Covid
	daily.Units = modelspec.Units{Time: "day"}
	s, err := study.Simulate(j.ctx, study.SimulationRequest{
		Case: study.NewCase("", &daily), Detail: study.Report,
		Policies: []solver.Policy{
			{Name: "Table 6", Plan: mdp.Plan{Policy: six}}, {Name: "Table 5", Plan: mdp.Plan{Policy: five}},
		},
		Settings: trajectory.Settings{Length: days, Seed: j.Seed, Quantities: true, Threads: j.Threads},
		RunCount: manyRuns, SingleCount: paperRuns,
	})
	if err != nil {
		return view.Simulation{}, err
	}
	for i, names := range [][3]string{
		{"infection_rate", "Infection rate", "% sick"},
		{"daily_infections", "Daily infections", "% of the population"},
		{"cumulative_infections", "Cumulative infections", "% of the population"},
	} {
		q := &s.Recorded[i]
		q.Column, q.Title, q.Unit = names[0], names[1], names[2]
	}
	s.Clock = "day"
	return view.NewSimulation(s), nil
}

func (j *job) figures() (Verdict, error) {
	s, err := j.simulate()
	if err != nil {
		return Verdict{}, err
	}
	var text bytes.Buffer
	if err := render.WriteSimulationCSV(&text, s); err != nil {
		return Verdict{}, err
	}
	j.files["figures.csv"] = text.Bytes()

	quantities, last, fewer := []int{0, 1, cumulative}, len(s.Times)-1, 0
	var together view.Figure
	for run := range paperRuns {
		row, paths := s.PlotRun(run, quantities), s.FirstRuns[run].Paths
		together = append(together, row)
		j.files[fmt.Sprintf("figure%d.svg", 2+run)] = render.DrawSVG(alone(row, 1))
		j.files[fmt.Sprintf("figure%d.svg", 2+paperRuns+run)] = render.DrawSVG(alone(row, 0))
		if paths[1].Values[cumulative][last] < paths[0].Values[cumulative][last] {
			fewer++
		}
	}
	j.section.AddTextf("The paper's text has no data for these figures and does not define new infections, so they can match in kind only. " +
		"Here a step is a day, and new infections are the rise in the sick share.")
	j.section.AddFigure(together, "Three runs, with both policies on the same random numbers. Table 5's lines are Figures 2 to 4, and Table 6's are Figures 5 to 7. "+
		"The lines coincide until a run meets state 3, the only one in which the policies differ.")
	j.figure("figures-mean.svg", view.ArrangePanels(s.PlotMeans(quantities)),
		"Means of "+view.Pluralize(manyRuns, "run")+", with "+view.FormatPercent(sim.Confidence)+" confidence intervals.")

	change := s.Differences[1][cumulative]
	why := fmt.Sprintf("The paper finds fewer cumulative infections under Table 5's policy than under Table 6's. That holds in %d of the first %d runs. "+
		"Over %s the mean difference after %d days is %s percent of the population", fewer, paperRuns, view.Pluralize(manyRuns, "run"), days, view.FormatEstimate(change, last))
	if change.High[last] < 0 {
		return Verdict{Finding: inKind, Why: why + "."}, nil
	}
	return Verdict{Finding: differs, Why: why + ", which shows no fall."}, nil
}

// alone keeps one policy's lines of a row, on the axes that all of them need.
func alone(row []view.Panel, policy int) view.Figure {
	row = slices.Clone(row)
	for i, panel := range row {
		for _, layer := range panel.Layers {
			_, top := render.FindRange(layer)
			row[i].Y.Include = append(slices.Clone(row[i].Y.Include), top)
		}
		row[i].Layers = panel.Layers[policy : policy+1]
	}
	return view.Figure{row}
}
