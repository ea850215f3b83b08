package store

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"reflect"

	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/population"
	"robustmdp/solver/risk"
)

// key is a hash of all that a cell's result depends on but λ, α and the time limit.
// It reads every field of the problem and the options, so that a new one cannot be
// forgotten, and passes over zero values, so that a new one leaves old keys as they are.
//
// A compiled model's floats differ between processors, so its fingerprint stands
// for them.
func key(p solver.Problem, o solver.Options, fingerprint string) string {
	p.Risk, o.TimeLimit, o.Threads = risk.Criterion{}, 0, 0
	if p.Rule == nil || p.Epidemic == nil { // any measures are simulated afresh
		o.Seed, o.Runs = 0, 0
	}
	o.Method, o.Gap, p.Objective = cmp.Or(o.Method, solver.Auto), cmp.Or(o.Gap, solver.DefaultGap), cmp.Or(p.Objective, solver.Static)
	if p.Nature == solver.WorstCase {
		p.Nature = ""
	}
	if fingerprint != "" && p.Model != nil {
		m := *p.Model
		m.Discount, m.Rate, m.Outcomes = 0, 0, nil
		for _, o := range p.Model.Outcomes {
			m.Outcomes = append(m.Outcomes, mdp.Outcome{ID: o.ID, Weight: o.Weight})
		}
		p.Model = &m
	}
	if e := p.Epidemic; e != nil && fingerprint != "" {
		p.Epidemic = new(population.Model)
		for _, o := range e.Outcomes {
			p.Epidemic.Outcomes = append(p.Epidemic.Outcomes, population.Outcome{ID: o.ID, Weight: o.Weight})
		}
	}
	hash := sha256.New()
	w := bufio.NewWriter(hash)
	for _, part := range []any{p, o, fingerprint} {
		writeValue(w, reflect.ValueOf(part))
	}
	w.Flush()
	return hex.EncodeToString(hash.Sum(nil))
}

func writeValue(w *bufio.Writer, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		writeValue(w, reflect.Indirect(v))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && value.Kind() != reflect.Func && !value.IsZero() {
				writeTexts(w, field.Name)
				writeValue(w, value)
			}
		}
		writeTexts(w)
	case reflect.Slice:
		switch list := v.Interface().(type) {
		case []float64:
			writeNumbers(w, list)
		case []int32:
			writeNumbers(w, list)
		default:
			fmt.Fprintln(w, v.Len())
			for _, item := range v.Seq2() {
				writeValue(w, item)
			}
		}
	default:
		writeTexts(w, fmt.Sprint(v))
	}
}

func writeTexts(w *bufio.Writer, texts ...string) {
	fmt.Fprintln(w, len(texts))
	for _, text := range texts {
		fmt.Fprintln(w, len(text), text)
	}
}

func writeNumbers[T int32 | float64](w *bufio.Writer, numbers []T) {
	fmt.Fprintln(w, len(numbers))
	_ = binary.Write(w, binary.LittleEndian, numbers) // a hash takes any bytes
}
