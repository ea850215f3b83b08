// Package reproduce rebuilds the tables and figures of two papers, and judges
// each against what was printed. Every verdict is worked out from the results,
// and the same settings give the same bytes.
package reproduce

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"robustmdp/cmd/internal/render"
	"robustmdp/cmd/internal/view"
	"robustmdp/modelspec"
	"robustmdp/solver/risk"
)

// Settings say what to reproduce, and from what.
type Settings struct {
	Items []Item

	Covid         *modelspec.Input // the lockdown table of Deb's Tables 5 and 6, after [PrepareCovid]
	Reconstructed bool             // Covid is the embedded example, not the user's
	Risk          risk.Criterion

	Seed     uint64
	Seeds    int // runs of each learner
	Threads  int
	Args     []string     // the command, for the page
	Progress func(string) // told of each item as it starts
}

// An Item is a table or a figure that can be asked for by name.
type Item struct {
	Name, Title string
	aliases     []string
	UsesCovid   bool
	run         func(*job) (Verdict, error)
}

// Items lists everything that can be reproduced.
func Items() []Item {
	return []Item{
		{"table4", "Deb, Table 4: the small table solved", nil, false, (*job).table4},
		{"table5", "Deb, Table 5: the author's policy", nil, true, (*job).table5},
		{"table6", "Deb, Table 6: the policy from CRAAM", nil, true, (*job).table6},
		{"figures", "Deb, Figures 2 to 7: infections under both policies",
			[]string{"figure2", "figure3", "figure4", "figure5", "figure6", "figure7"}, true, (*job).figures},
		{"outcomes", "Deb: the policy for one outcome against the policy for many", nil, true, (*job).outcomes},
		{"figure1", "Carballo Lozano and Doncel, Figure 1: two stages against Q-learning", nil, false, (*job).figure1},
		{"sensitivity", "Carballo Lozano and Doncel: what Figure 1 depends on", nil, false, (*job).sensitivity},
	}
}

// Names lists the names of the [Items].
func Names() (names []string) {
	for _, item := range Items() {
		names = append(names, item.Name)
	}
	return names
}

// Select gives the named items in their own order, or all if none is named.
func Select(names []string) ([]Item, error) {
	items, wanted := Items(), map[string]bool{}
	for _, name := range names {
		lower := strings.ToLower(name)
		i := slices.IndexFunc(items, func(item Item) bool { return item.Name == lower || slices.Contains(item.aliases, lower) })
		if i < 0 {
			return nil, fmt.Errorf("there is no item %q; the items are %s", name, view.FormatList(Names()))
		}
		wanted[items[i].Name] = true
	}
	return slices.DeleteFunc(items, func(item Item) bool { return len(names) > 0 && !wanted[item.Name] }), nil
}

// The findings.
const (
	matches    = "matches"
	inKind     = "matches in kind"
	differs    = "differs"
	notPrinted = "has no printed result"
)

// A Verdict says how an item compares with the paper.
type Verdict struct {
	Item          string `json:"item"`
	Finding       string `json:"finding"`
	Reconstructed bool   `json:"reconstructed"`
	Why           string `json:"why"`
}

func (v Verdict) String() string {
	if v.Reconstructed {
		return v.Finding + "; rests on a reconstruction"
	}
	return v.Finding
}

// A job collects the files, and the blocks of the current item's section.
type job struct {
	Settings
	ctx     context.Context
	files   map[string][]byte
	section *view.Document
	studies map[setting]*studied
}

// Run gives the verdicts, and the content of each file by its name.
func Run(ctx context.Context, s Settings) ([]Verdict, map[string][]byte, error) {
	j := &job{Settings: s, ctx: ctx, files: map[string][]byte{}, studies: map[setting]*studied{}}
	var verdicts []Verdict
	var sections []view.Block
	for _, item := range s.Items {
		if s.Progress != nil {
			s.Progress(item.Name)
		}
		j.section = view.NewPage("")
		v, err := item.run(j)
		// A solver or a learner that is interrupted gives its best so far, which must not be judged.
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", item.Name, err)
		}
		v.Item, v.Reconstructed = item.Name, item.UsesCovid && s.Reconstructed
		verdicts = append(verdicts, v)
		notice := &view.Notice{IsGood: v.Finding == matches || v.Finding == inKind, Label: "Verdict: " + v.String() + ".", Text: v.Why}
		sections = append(sections, view.Block{Heading: item.Title, Anchor: item.Name}, view.Block{Notice: notice})
		sections = append(sections, j.section.Blocks...)
	}
	return verdicts, j.files, j.index(verdicts, sections)
}

func (j *job) index(verdicts []Verdict, sections []view.Block) error {
	p := view.NewPage("Two papers, reproduced")
	p.Add(view.Block{Lead: "Each item is computed afresh and set beside what the paper prints. The verdicts follow from those results."})
	p.Add(view.Block{List: []string{
		"Tonmoay Deb (2021), Contributions on Solving COVID-19 Crisis with Reinforcement Learning.",
		"Christian Carballo Lozano and Josu Doncel, Efficiency of an RL-based Algorithm for Models with an Absorbing Set of States.",
	}})
	var rows [][]any
	for i, item := range j.Items {
		rows = append(rows, []any{view.Cell{Text: item.Title, Link: "#" + item.Name}, verdicts[i].String()})
	}
	p.AddTable([]string{"Item", "Verdict"}, rows)
	p.Blocks = append(p.Blocks, sections...)
	if slices.ContainsFunc(j.Items, func(item Item) bool { return item.UsesCovid }) {
		j.assumptions(p)
	}
	p.AddHeading("The files")
	rows = nil
	for _, name := range slices.Sorted(maps.Keys(j.files)) {
		rows = append(rows, []any{view.Cell{Text: name, Link: name}})
	}
	p.AddTable([]string{"Beside this page"}, rows)
	var page bytes.Buffer
	err := render.WriteHTML(&page, p, j.Args)
	j.files["index.html"] = page.Bytes()
	return err
}

// table saves rows of text and numbers as CSV, and shows them in the section.
func (j *job) table(name string, header []string, rows [][]any) {
	j.save(name, header, rows)
	titles := make([]string, len(header))
	for i, column := range header {
		titles[i] = strings.ReplaceAll(column, "_", " ")
	}
	j.section.AddTable(titles, rows)
}

func (j *job) save(name string, header []string, rows [][]any) {
	var text bytes.Buffer
	out := render.NewCSV(&text, header...)
	for _, row := range rows {
		for _, cell := range row {
			switch v := cell.(type) {
			case float64:
				out.Number(v)
			case nil:
				out.Label("")
			default:
				out.Label(fmt.Sprint(v))
			}
		}
		out.End()
	}
	_ = out.Close() // a Buffer never fails
	j.files[name] = text.Bytes()
}

// figure saves a figure, and shows it in the section.
func (j *job) figure(name string, f view.Figure, caption string) {
	j.files[name] = render.DrawSVG(f)
	j.section.AddFigure(f, caption)
}

func (j *job) example(name string) (*modelspec.Input, error) {
	return modelspec.LoadExample(j.ctx, name, modelspec.Options{Threads: j.Threads})
}

// brief shows the three digits that a sentence needs.
func brief(x float64) string { return fmt.Sprintf("%.3g", x) }
