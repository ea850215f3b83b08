package folder

import (
	"context"
	"fmt"
	"math"
	"strings"

	"robustmdp/internal/fault"
	"robustmdp/internal/round"
	"robustmdp/modelspec/internal/csv"
	"robustmdp/modelspec/internal/source"
)

// settings are what parameters.csv says.
type settings struct {
	numbers  map[string]float64
	terminal []string
}

// highest has the most that each number may be. The least is 0.
var highest = map[string]float64{"discount": 1, "lambda": 1, "alpha": 1, "beta": 1, "l1": 2, "horizon": math.MaxInt32}

// synonyms are what other programs call those numbers. To pass over one could change the answer.
var synonyms = map[string]string{"gamma": "discount", "discountfactor": "discount", "confidence": "alpha", "budget": "l1", "steps": "horizon"}

// maxParameterNotes keeps a wrong file from filling the screen.
const maxParameterNotes = 20

func (s *settings) read(ctx context.Context, in *source.Input, path string) error {
	r, err := in.OpenCSV(ctx, nil, path, csv.Columns{Required: []string{"parameter", "value"}})
	if err != nil {
		return err
	}
	defer r.Close()
	nameColumn, valueColumn, lines := r.Column("parameter"), r.Column("value"), map[string]int{}
	var suspects []*fault.Error
	err = r.Each(func(row *csv.Row) {
		name := strings.ToLower(row.ID(nameColumn))
		switch most, known := highest[name]; {
		case !row.OK():
		case name == "terminal":
			s.terminal = append(s.terminal, row.Text(valueColumn))
		case !known:
			if meant := fault.Nearest(name, []string{"discount", "lambda", "alpha", "horizon", "terminal"}); meant != "" {
				row.Fail(fmt.Sprintf("unknown parameter %s (did you mean %s?)", fault.Quote(name), meant), "correct it or remove the row")
			} else if meant := synonyms[csv.Key(name)]; meant != "" {
				suspects = append(suspects, &fault.Error{File: path, Line: row.Line, Option: meant, Cause: fmt.Sprintf("unknown parameter %s (did you mean %s?)", fault.Quote(name), meant), Remedy: "correct it or remove the row"})
			} else if len(in.Notes) < maxParameterNotes {
				in.Notef("%s:%d: parameter %s is not read", path, row.Line, fault.Quote(name))
			}
		case lines[name] > 0:
			source.FailRepeat(row, "parameter", name, lines[name])
		default:
			if lines[name], s.numbers[name] = row.Line, row.Number(valueColumn); s.numbers[name] < 0 || s.numbers[name] > most {
				row.Fail(fmt.Sprintf("%s is %v", name, s.numbers[name]), fmt.Sprintf("it must be from 0 to %.0f", most))
			}
		}
	})
	for _, bad := range suspects {
		if absent := lines[bad.Option] == 0; absent && err == nil {
			bad.Option, err = "", bad
		}
	}
	if err != nil || lines["beta"] == 0 {
		return err
	}
	return s.fromCRAAM(in, path, lines)
}

// fromCRAAM reads beta as λ, and an alpha beside it as the size of the tail.
func (s *settings) fromCRAAM(in *source.Input, path string, lines map[string]int) error {
	if lines["lambda"] > 0 {
		return &fault.Error{File: path, Line: lines["beta"], Cause: "beta is CRAAM's name for lambda, and both are given", Remedy: "keep lambda, or keep beta and give alpha as CRAAM does"}
	}
	if s.numbers["lambda"] = s.numbers["beta"]; lines["alpha"] > 0 {
		s.numbers["alpha"] = round.Decimals(1-s.numbers["alpha"], 15)
	}
	in.Notef("%s: with beta, the parameters are read as CRAAM's, which here are lambda %v and alpha %v", path, s.numbers["lambda"], s.numbers["alpha"])
	return nil
}
