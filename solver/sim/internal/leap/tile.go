package leap

import (
	"robustmdp/internal/formula"
	"robustmdp/internal/kernel"
)

type lanes = [kernel.Lanes]float64

// A tile is some code's frame, with the rows of the runs that it reads and writes.
type tile struct {
	*formula.Frame
	loads, stores []binding
	series        []seriesBinding
	shared        [6]*lanes // the interval's values
}

type binding struct {
	row   int
	lanes *lanes
}

type seriesBinding struct {
	index int
	lanes *lanes
}

func (p *Plan) newTile(code *formula.Code) *tile {
	t := &tile{Frame: code.NewFrame()}
	bind := func(values []formula.Ref) (bindings []binding) {
		for _, value := range values {
			if row, isKept := p.rowOf[value]; isKept {
				bindings = append(bindings, binding{row, t.Row(value)})
			}
		}
		return bindings
	}
	t.loads, t.stores = bind(code.Reads), bind(code.Writes)
	for i, series := range p.config.System.Steps {
		if code.Uses(series.Ref) {
			t.series = append(t.series, seriesBinding{i, t.Row(series.Ref)})
		}
	}
	for i, value := range []formula.Ref{p.from, p.length, p.until, p.isCosted, p.isMeasured, p.discountOrigin} {
		t.shared[i] = t.Row(value)
	}
	return t
}

// fillLanes skips the work if the row has that value already.
func fillLanes(row *lanes, x float64) {
	if row[0] != x {
		formula.Fill(row[:], x)
	}
}

func (t *tile) setSeries(values []float64) {
	for _, series := range t.series {
		fillLanes(series.lanes, values[series.index])
	}
}

func (t *tile) setInterval(in *Interval) {
	for i, x := range [...]float64{
		in.From, in.To - in.From, in.Until - in.From, toTruth(in.Costed), toTruth(in.Measured), in.DiscountOrigin,
	} {
		fillLanes(t.shared[i], x)
	}
}

func toTruth(holds bool) float64 { return kernel.ToTruth(holds, 0, 0) }

// A selection is the runs in a tile's lanes. Spare lanes repeat the first run.
type selection struct {
	runs         [kernel.Lanes]int32
	count        int
	isContiguous bool
}

func (s *selection) setRange(first, end int) {
	s.count, s.isContiguous = min(end-first, kernel.Lanes), end-first >= kernel.Lanes
	for lane := range s.runs {
		if s.runs[lane] = int32(first); lane < s.count {
			s.runs[lane] += int32(lane)
		}
	}
}

func (s *selection) setList(runs []int32) {
	s.count, s.isContiguous = copy(s.runs[:], runs), false
	for lane := s.count; lane < kernel.Lanes; lane++ {
		s.runs[lane] = runs[0]
	}
}

func (t *tile) load(rows [][]float64, s *selection) {
	for _, b := range t.loads {
		row := rows[b.row]
		if s.isContiguous {
			copy(b.lanes[:], row[s.runs[0]:])
			continue
		}
		for lane, run := range &s.runs {
			b.lanes[lane] = row[run]
		}
	}
}

func (t *tile) store(rows [][]float64, s *selection) {
	for _, b := range t.stores {
		row := rows[b.row]
		if s.isContiguous {
			copy(row[s.runs[0]:], b.lanes[:])
			continue
		}
		for lane, run := range s.runs[:s.count] {
			row[run] = b.lanes[lane]
		}
	}
}

// runAll runs code of one stage on every run.
func (t *tile) runAll(runs *Runs, visit func(first int)) {
	var s selection
	for first := 0; first < runs.Count; first += kernel.Lanes {
		s.setRange(first, runs.Count)
		t.load(runs.Rows, &s)
		t.Run(0)
		t.store(runs.Rows, &s)
		if visit != nil {
			visit(first)
		}
	}
}
