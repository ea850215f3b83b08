package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"image/color"
	"image/png"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"robustmdp/cmd/internal/view"
	"robustmdp/internal/needs"
)

// The labels of a model whose pages must show them as text.
const (
	markupState  = "<script>"
	markupAction = `</svg><img src=x onerror="document.write(1)">`
	markupFile   = "it's <b>$x.csv"
)

var (
	elementName = regexp.MustCompile(`<([a-zA-Z][a-zA-Z0-9]*)`)
	reference   = regexp.MustCompile(`<[^<>]*\s(?:src|href)="([^"]*)"`)
	pageMarkup  = strings.Fields("html head meta link title style body main h1 h2 p strong dl div dt dd ul ol li small a pre " +
		"figure figcaption table tbody tr th td svg g path text")
)

// TestPagesInBrowser opens each kind of page from a file in headless Chromium.
func TestPagesInBrowser(t *testing.T) {
	browser, dir := findBrowser(t), t.TempDir()
	writeMarkupModel(t, dir)
	const model = "model.csv --discount 0.9"
	inChart := func(label string) string { return html.EscapeString(label) + "</text>" }
	for _, page := range []struct {
		command string
		shows   []string
	}{
		{"solve " + model + " --lambda 1 --horizon 4", []string{inChart(markupState), "average of the worst 10% of outcomes", "CVaR"}},
		{"evaluate " + model + " --policy POLICY", []string{"<td>&lt;script&gt;</td>", "&lt;img src=x", `'it'"'"'s &lt;b&gt;$x.csv'`}},
		{"simulate " + model + " --policy POLICY", []string{inChart("In " + markupState), "Single runs"}},
		{"sweep " + model + " --lambda 0:1:0.25 --alpha 0.5,0.9", []string{"2 distinct policies", inChart("mean total reward"), "&lt;img src=x"}},
		{"learn sir --method two-stage --steps 20000 --runs 3", []string{inChart("sampled steps"), inChart("Learned")}},
		{"solve sir-uncertain", []string{"proven best", inChart("people in S"), inChart("confine"), inChart("Infected (I)"), "every count is known"}},
		{"solve city --set close=400 --set reopen=400 --runs 2", []string{"<li>Choose lockdown when", inChart("beds 800"), inChart("chance of overflow"), "changes the decision"}},
	} {
		t.Run(page.command, func(t *testing.T) {
			if testing.Short() && strings.Contains(page.command, "city") {
				t.Skip("it takes many runs")
			}
			args := append(strings.Fields(page.command), "--report", "page.html")
			if i := slices.Index(args, "POLICY"); i >= 0 {
				args[i] = markupFile
			}
			cmd := exec.Command("robustmdp", args...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			dom := renderInBrowser(t, browser, filepath.Join(dir, "page.html"))
			for _, want := range append(page.shows, "<pre>robustmdp "+args[0]) {
				if !strings.Contains(dom, want) {
					t.Errorf("the page lacks %s", want)
				}
			}
			for _, element := range elementName.FindAllStringSubmatch(dom, -1) {
				if !slices.Contains(pageMarkup, element[1]) {
					t.Errorf("the page has a <%s> element", element[1])
				}
			}
			for _, link := range reference.FindAllStringSubmatch(dom, -1) {
				if !strings.HasPrefix(link[1], "data:") {
					t.Errorf("the page refers to %s", link[1])
				}
			}
		})
	}
}

// writeMarkupModel writes a bet that pays more on average and less at worst.
func writeMarkupModel(t *testing.T, dir string) {
	action := `"` + strings.ReplaceAll(markupAction, `"`, `""`) + `"`
	model := "idstatefrom,idaction,idstateto,probability,reward,idoutcome\n"
	for outcome, bet := range []int{0, 4} {
		model += fmt.Sprintf("%[1]s,safe,%[1]s,1,1,%[3]d\n%[1]s,%[2]s,%[1]s,1,%[4]d,%[3]d\n", markupState, action, outcome, bet)
	}
	for name, text := range map[string]string{"model.csv": model, markupFile: "idstate,idaction\n" + markupState + "," + action + "\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	needs.Require(t, needs.Program("chromium"))
	return ""
}

// renderInBrowser gives the document as the browser built it, and checks that a chart
// was painted.
func renderInBrowser(t *testing.T, browser, path string) string {
	scratch := t.TempDir()
	shot := filepath.Join(scratch, "page.png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + scratch, "--window-size=1000,4000", "--dump-dom", "--screenshot=" + shot,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, append(args, (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String())...)
	cmd.Stderr, cmd.WaitDelay = &log, 10*time.Second
	dom, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	file, err := os.ReadFile(shot)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	// Only charts are blue within these margins; the page's own rules lie outside.
	const margin, enough = 100, 100
	blue := 0
	for y := margin; y < picture.Bounds().Dy(); y++ {
		for x := margin; x < picture.Bounds().Dx(); x++ {
			if color.NRGBAModel.Convert(picture.At(x, y)) == view.Blue {
				blue++
			}
		}
	}
	if blue < enough {
		t.Errorf("the screenshot has %d pixels of a chart's line", blue)
	}
	return string(dom)
}
