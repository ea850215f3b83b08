package table

import (
	"context"
	"io"
	"runtime"
	"strconv"
	"strings"

	"robustmdp/internal/parallel"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/solver/mdp"
)

// Write writes a model's transitions.
func Write(ctx context.Context, w io.Writer, m *mdp.Model) error {
	t := tableText{model: m, states: cellsOf(m.States.IDs), actions: cellsOf(m.Actions.IDs)}
	header := "idstatefrom,idaction,idstateto,probability," + m.Sense.Noun()
	if m.Outcomes[0].Low != nil {
		header = strings.Replace(header, "probability", "probability_low,probability_high", 1)
	}
	for _, name := range m.Measures {
		if key := csv.Key(name); key == "reward" || key == "cost" { // they would be taken for what is optimised
			name += "_measure"
		}
		header += "," + csv.Cell(name)
	}
	if m.Stages != nil {
		header += ",step"
	}
	if t.withOutcomes = len(m.Outcomes) > 1 || m.Outcomes[0].ID != "0" && m.Outcomes[0].ID != ""; t.withOutcomes {
		header += ",idoutcome"
	}
	if _, err := io.WriteString(w, header+"\n"); err != nil {
		return err
	}
	threads := runtime.GOMAXPROCS(0)
	buffers := make([][]byte, 4*threads)
	for pieces := t.pieces(); len(pieces) > 0; {
		batch := pieces[:min(len(buffers), len(pieces))]
		pieces = pieces[len(batch):]
		parallel.For(threads, len(batch), func(i int) { buffers[i] = t.appendPiece(buffers[i][:0], batch[i]) })
		for _, text := range buffers[:len(batch)] {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

type tableText struct {
	model           *mdp.Model
	states, actions []string // as cells
	withOutcomes    bool
}

// A piece is a range of one outcome's states, which one goroutine formats.
type piece struct{ outcome, first, end int }

// pieceArcs makes a few hundred kilobytes of text.
const pieceArcs = 8192

func (t *tableText) pieces() (pieces []piece) {
	m := t.model
	for w := range m.Outcomes {
		arcs, first := m.Outcomes[w].FirstArc, 0
		for end := 1; end <= m.NumStates(); end++ {
			if end == m.NumStates() || arcs[m.FirstPair[end]]-arcs[m.FirstPair[first]] >= pieceArcs {
				pieces, first = append(pieces, piece{w, first, end}), end
			}
		}
	}
	return pieces
}

func (t *tableText) appendPiece(text []byte, p piece) []byte {
	m, o := t.model, &t.model.Outcomes[p.outcome]
	lineEnd := "\n"
	if t.withOutcomes {
		lineEnd = "," + csv.Cell(o.ID) + lineEnd
	}
	var head, tail []byte // what the rows of a pair share
	step := 0
	setTail := func(pair, arc int) {
		tail = AppendNumber(append(tail[:0], ','), m.Sense.Signed(o.ArcPays(pair, arc)))
		for _, measure := range o.Measures {
			tail = AppendNumber(append(tail, ','), measure[arc])
		}
		if m.Stages != nil {
			tail = strconv.AppendInt(append(tail, ','), int64(step), 10)
		}
		tail = append(tail, lineEnd...)
	}
	for s := p.first; s < p.end; s++ {
		step = m.StepOf(s)
		for pair, end := m.Pairs(s); pair < end; pair++ {
			head = append(append(append(append(head[:0], t.states[s]...), ','), t.actions[m.PairAction[pair]]...), ',')
			for arc := o.FirstArc[pair]; arc < o.FirstArc[pair+1]; arc++ {
				if arc == o.FirstArc[pair] || o.ArcReward != nil || len(o.Measures) > 0 {
					setTail(pair, int(arc))
				}
				text = append(append(append(text, head...), t.states[o.Next[arc]]...), ',')
				if o.Low != nil {
					text = AppendNumber(append(AppendNumber(text, o.Low[arc]), ','), o.High[arc])
				} else {
					text = AppendNumber(text, o.Prob[arc])
				}
				text = append(text, tail...)
			}
		}
	}
	return text
}

// AppendNumber writes every digit that it takes to read x back.
func AppendNumber(text []byte, x float64) []byte { return strconv.AppendFloat(text, x, 'g', -1, 64) }

func cellsOf(labels []string) []string {
	cells := make([]string, len(labels))
	for i, label := range labels {
		cells[i] = csv.Cell(label)
	}
	return cells
}
