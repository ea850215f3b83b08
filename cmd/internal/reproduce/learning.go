package reproduce

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/view"
	"robustmdp/solver/learn"
)

// curvePoints is the number of equal parts after which a learner's error is taken.
const curvePoints = 100

// A setting is the authors' own, but for the fields that differ from theirs.
type setting struct {
	method     learn.Method
	firstStage int
	stepSize   learn.StepSize
	initial    learn.Interval
}

func authors() setting {
	o := learn.Authors(learn.TwoStage)
	return setting{o.Method, o.FirstStage, o.StepSize, o.Initial}
}

// studied is the error over the seeds, as it goes and at the end.
type studied struct {
	curve view.LearningCurve
	learn.Spread
}

// study runs a setting on the paper's epidemic, once however often it is asked for.
func (j *job) study(s setting) (*studied, error) {
	if known := j.studies[s]; known != nil {
		return known, nil
	}
	in, err := j.example("sir")
	if err != nil {
		return nil, err
	}
	o := learn.Authors(s.method)
	o.FirstStage, o.StepSize, o.Initial, o.Points = s.firstStage, s.stepSize, s.initial, curvePoints
	if s.method == learn.ModelBased { // the paper has no such learner, so it keeps our defaults
		o = learn.Options{Method: s.method, Steps: o.Steps}
	}
	o.Seed = j.Seed
	r, err := learn.Study{Model: in.Model, Options: o, Runs: j.Seeds, Threads: j.Threads}.Run(j.ctx)
	if err = cmp.Or(j.ctx.Err(), err); err != nil {
		return nil, err
	}
	j.studies[s] = &studied{view.NewLearningCurve(r.Curve), r.Error}
	return j.studies[s], nil
}

// race runs Q-learning and the two-stage method with one step size and initial Q.
func (j *job) race(s setting) (plain, staged *studied, err error) {
	s.method = learn.QLearning
	if plain, err = j.study(s); err != nil {
		return nil, nil, err
	}
	s.method = learn.TwoStage
	staged, err = j.study(s)
	return plain, staged, err
}

func racePanel(title string, plain, staged *studied) view.Panel {
	return view.NewLearningPanel(title, plain.curve.Plot("Q-learning", 1), staged.curve.Plot("two-stage", 0))
}

func (j *job) spreadCaption() string {
	return "Lines are medians of " + view.Pluralize(j.Seeds, "seed") + ", and bands hold the middle half."
}

func (j *job) figure1() (Verdict, error) {
	plain, staged, err := j.race(authors())
	if err != nil {
		return Verdict{}, err
	}
	var rows [][]any
	for i, s := range []*studied{plain, staged} {
		for point, steps := range s.curve.Steps {
			rows = append(rows, []any{[]learn.Method{learn.QLearning, learn.TwoStage}[i], int(steps), s.curve.Median[point], s.curve.Low[point], s.curve.High[point]})
		}
	}
	j.save("figure1.csv", []string{"method", "steps", "error", "error_low", "error_high"}, rows)
	o := learn.Authors(learn.TwoStage)
	j.section.AddTextf("Five people, %s steps, a first stage of %s and episodes of %s, as in the paper. The paper omits the transition table, "+
		"the step size and the initial Q; those come from the authors' published code.", view.FormatCount(o.Steps), view.FormatCount(o.FirstStage), view.FormatCount(o.Episode))
	j.figure("figure1.svg", view.Figure{{racePanel("", plain, staged)}}, j.spreadCaption())
	return judgeRace(plain.Spread, staged.Spread), nil
}

// judgeRace asks for a lead that the spread over seeds cannot explain.
func judgeRace(plain, staged learn.Spread) Verdict {
	why := fmt.Sprintf("The paper shows the two-stage method ending with the lower error, and its text gives no figures. "+
		"The median final error is %s for two stages and %s for Q-learning", brief(staged.Median), brief(plain.Median))
	switch {
	case staged.High < plain.Low:
		return Verdict{Finding: inKind, Why: why + "."}
	case staged.Median < plain.Median:
		return Verdict{Finding: differs, Why: why + ", but the middle halves of their runs overlap."}
	}
	return Verdict{Finding: differs, Why: why + ", so two stages are no better."}
}

func (j *job) sensitivity() (Verdict, error) {
	rows, lost, races, err := j.varyLearning()
	if err != nil {
		return Verdict{}, err
	}
	more, best, err := j.varyFirstStage()
	if err != nil {
		return Verdict{}, err
	}
	counted, err := j.study(setting{method: learn.ModelBased})
	if err != nil {
		return Verdict{}, err
	}
	rows = slices.Concat(rows, more, [][]any{{learn.ModelBased, nil, nil, nil, counted.Median, counted.Low, counted.High}})
	j.table("sensitivity.csv", []string{"method", "initial_q", "step_size", "first_stage", "error", "error_low", "error_high"}, rows)

	v := Verdict{Finding: inKind, Why: fmt.Sprintf("The paper states no step size or initial Q. Two stages beat Q-learning in %d of %d settings of them", races-len(lost), races)}
	if lost != nil {
		v.Finding, v.Why = differs, v.Why+", but not with "+strings.Join(lost, ", nor with ")
	}
	v.Why += fmt.Sprintf(". The best first stage of those tried here has %s steps; the paper's has %s. "+
		"For scale, our model-based learner, which picks its own starts and actions, reaches %s in as many steps.",
		view.FormatCount(best), view.FormatCount(authors().firstStage), brief(counted.Median))
	return v, nil
}

const (
	authorsInitial  = "costs in (-10, 0]"
	authorsStepSize = "the authors' decay"
)

// varyLearning races the methods under each initial Q and step size. lost names
// the settings in which two stages do not end with the lower error.
func (j *job) varyLearning() (rows [][]any, lost []string, races int, err error) {
	base := authors()
	initials, initialNames := []learn.Interval{base.initial, {Low: -1, High: 0}}, []string{authorsInitial, "costs in [0, 1)"}
	sizes, sizeNames := []learn.StepSize{base.stepSize, {Constant: 0.1}, {Visits: 100}}, []string{authorsStepSize, "constant 0.1", "100/(99 + visits)"}
	figure, low, high := make(view.Figure, len(initials)), math.Inf(1), math.Inf(-1)
	for i, initial := range initials {
		for k, size := range sizes {
			plain, staged, err := j.race(setting{firstStage: base.firstStage, stepSize: size, initial: initial})
			if err != nil {
				return nil, nil, 0, err
			}
			rows = append(rows,
				[]any{learn.QLearning, initialNames[i], sizeNames[k], nil, plain.Median, plain.Low, plain.High},
				[]any{learn.TwoStage, initialNames[i], sizeNames[k], base.firstStage, staged.Median, staged.Low, staged.High})
			if staged.Median >= plain.Median {
				lost = append(lost, fmt.Sprintf("%s from %s (%s against %s)", sizeNames[k], initialNames[i], brief(staged.Median), brief(plain.Median)))
			}
			panel := racePanel(sizeNames[k]+"; "+initialNames[i], plain, staged)
			for _, layer := range panel.Layers {
				bottom, top := render.FindRange(layer)
				low, high = min(low, bottom), max(high, top)
			}
			figure[i] = append(figure[i], panel)
		}
	}
	for _, row := range figure {
		for k := range row {
			row[k].Y.Include = []float64{low, high}
		}
	}
	j.figure("sensitivity.svg", figure, "Each panel has another step size and initial Q; the first has the authors'. "+j.spreadCaption())
	return rows, lost, len(initials) * len(sizes), nil
}

// varyFirstStage tries lengths of the first stage, and gives the best.
func (j *job) varyFirstStage() (rows [][]any, best int, err error) {
	s := authors()
	lengths := []int{2000, 10_000, s.firstStage, 100_000, 300_000, 600_000}
	var final view.LearningCurve
	var names []string
	for i, length := range lengths {
		s.firstStage = length
		r, err := j.study(s)
		if err != nil {
			return nil, 0, err
		}
		if s != authors() { // that row is there already
			rows = append(rows, []any{learn.TwoStage, authorsInitial, authorsStepSize, length, r.Median, r.Low, r.High})
		}
		final.Steps, names = append(final.Steps, float64(i)), append(names, view.FormatCount(length))
		final.Median, final.Low, final.High = append(final.Median, r.Median), append(final.Low, r.Low), append(final.High, r.High)
	}
	line := final.Plot("", 0)
	panel := view.NewLearningPanel("", line, view.Dots{Color: line.Color, X: line.X, Y: line.Y})
	panel.X = view.Axis{Label: "steps in the first stage", Names: names, Pad: true}
	j.figure("first-stage.svg", view.Figure{{panel}}, "The final error of the two-stage method, with the authors' other settings. "+j.spreadCaption())
	return rows, lengths[slices.Index(final.Median, slices.Min(final.Median))], nil
}
