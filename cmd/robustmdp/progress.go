package main

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progressInterval is the wait before the first drawing and between drawings,
// so that a quick job draws nothing.
const progressInterval = 200 * time.Millisecond

// A progress line shows on standard error, if that is a terminal, that work is
// going on. Any goroutine may update it, cheaply.
type progress struct {
	text       atomic.Pointer[string]
	done       atomic.Int64
	quit, gone chan struct{}
}

// startProgress shows a bar of total units, or a spinner if total is 0. Call
// stop before printing anything else.
func startProgress(text string, total int) *progress {
	p := &progress{quit: make(chan struct{}), gone: make(chan struct{})}
	p.describe(text)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		go p.draw(total)
	} else {
		close(p.gone)
	}
	return p
}

func (p *progress) describe(text string) { p.text.Store(&text) }

func (p *progress) add(units int) { p.done.Add(int64(units)) }

// stop erases the line.
func (p *progress) stop() {
	close(p.quit)
	<-p.gone
}

func (p *progress) draw(total int) {
	defer close(p.gone)
	if total == 0 {
		total = -1
	}
	var bar *progressbar.ProgressBar
	for {
		select {
		case <-p.quit:
			return
		case <-time.After(progressInterval):
		}
		if bar == nil {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20),
				progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(false),
				progressbar.OptionClearOnFinish())
			defer bar.Finish() //nolint:errcheck // a line that cannot be drawn must not fail the work
		}
		bar.Describe(*p.text.Load())
		_ = bar.Set64(p.done.Load())
	}
}
