package modelspec

import (
	"errors"
	"fmt"
	"strings"

	"robustmdp/modelspec/internal/source"
	"robustmdp/solver/population"
)

// MarkStates marks the states that any of the texts names. For a table, a text
// is a state or several with commas between. For an epidemic it gives counts, as
// in E=0,I=0, and names all the states that have them.
func (in *Input) MarkStates(texts []string) ([]bool, error) {
	labels := in.Model.Distinct()
	marked, states, named := make([]bool, in.Model.NumStates()), source.NewFinder("state", labels), map[string]bool{}
	for _, text := range texts {
		if in.Epidemic != nil {
			if err := in.Epidemic.Mark(marked, text); errors.Is(err, population.ErrNoState) {
				return nil, fmt.Errorf("%w; to join two sets, give each as a text of its own", err)
			} else if err != nil {
				return nil, err
			}
			continue
		}
		names := []string{text}
		if _, err := states.Find(text); err != nil {
			names = strings.Split(text, ",")
		}
		for _, name := range names {
			s, err := states.Find(name)
			if err != nil {
				return nil, err
			}
			named[labels.IDs[s]] = true
		}
	}
	for s, id := range in.Model.States.IDs {
		marked[s] = marked[s] || named[id]
	}
	return marked, nil
}
