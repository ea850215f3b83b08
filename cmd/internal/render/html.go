package render

import (
	_ "embed" // the template
	"html/template"
	"io"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"robustmdp/cmd/internal/view"
)

//go:embed page.html
var pageTemplate string

// WriteHTML writes a document as one file with no script and no external resource. The page ends with
// the command line, whose args do not include the program.
func WriteHTML(w io.Writer, d *view.Document, args []string) error {
	functions := template.FuncMap{"escape": view.EscapeLabel, "draw": drawResponsive}
	t, err := template.New("page").Funcs(functions).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		*view.Document
		Command string
	}{d, quoteCommand(args)})
}

func quoteCommand(args []string) string {
	return shellescape.QuoteCommand(append([]string{"robustmdp"}, args...))
}

// A responsiveFigure has each panel alone, so that panels can stack on a narrow screen.
type responsiveFigure struct {
	Wide   template.HTML // a single panel at full width
	Panels []template.HTML
}

func drawResponsive(f view.Figure) (drawn responsiveFigure) {
	panels := slices.Concat(f...)
	for _, panel := range panels { // the SVG writer escapes labels
		drawn.Panels = append(drawn.Panels, template.HTML(drawSVG(view.Figure{{panel}}, narrowWidth)))
	}
	if len(panels) == 1 {
		drawn.Wide = template.HTML(DrawSVG(f))
	}
	return drawn
}
