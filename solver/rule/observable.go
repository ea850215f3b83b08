package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"robustmdp/internal/formula"
	"robustmdp/solver/population"
)

// StateName is the name of the state's id in a rule for a table.
const StateName = "state"

// ErrUnknown says that a name has no meaning.
var ErrUnknown = errors.New("unknown name")

// Observable resolves a name in a condition, or says why a rule may not read it.
func Observable(m *population.Model, name string) (meaning population.Meaning, err error) {
	if meaning = m.Meaning(name, population.NoGroup); meaning.Kind == population.Unknown {
		return meaning, ErrUnknown
	}
	m.VisitUses(formula.NewVariable(name), nil, func(use population.Use) {
		if cause := checkUse(m, use); cause != nil && use.Name != name {
			err = cmp.Or(err, fmt.Errorf("in %s, %w", name, cause))
		} else {
			err = cmp.Or(err, cause)
		}
	})
	return meaning, err
}

func checkUse(m *population.Model, use population.Use) error {
	const uncertainFormat = "%s is uncertain, so a rule that reads it would know the outcome"
	if use.Contacts != nil {
		return errors.New("contacts cannot be observed")
	}
	switch meaning := use.Meaning; meaning.Kind {
	case population.Unknown:
		cause, _ := m.Unknown(use.Name, nil)
		return errors.New(cause)
	case population.WalkValue:
		return fmt.Errorf("%s is a random walk, which no rule can observe", use.Name)
	case population.Constant:
		if constant := m.Constants[meaning.Index]; m.Uncertain[constant] {
			return fmt.Errorf(uncertainFormat, use.Name)
		} else if m.Variables[constant] {
			return fmt.Errorf("%s belongs to the actions, so write under(ACTION) in its place", use.Name)
		}
	case population.Size:
		first := m.Fixed(meaning, &m.Outcomes[0], 0)
		differs := func(o population.Outcome) bool { return m.Fixed(meaning, &o, 0) != first }
		if slices.ContainsFunc(m.Outcomes, differs) {
			return fmt.Errorf(uncertainFormat, use.Name)
		}
	case population.Time, population.Under:
		if !m.Simulated() {
			return fmt.Errorf("%s in a condition needs a spec with decisions", use.Name)
		}
	}
	return nil
}
