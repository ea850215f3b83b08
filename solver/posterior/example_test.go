package posterior_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/solver/posterior"
)

func Example() {
	var seen posterior.Log
	for _, o := range []posterior.Observation{
		{From: "working", Action: "run", To: "working", Reward: 1, Count: 7},
		{From: "working", Action: "run", To: "scrapped", Reward: -5, Count: 1},
	} {
		if err := seen.Add(o); err != nil {
			log.Fatal(err)
		}
	}
	p, err := seen.Fit(posterior.Settings{Prior: posterior.DefaultPrior, Terminal: []string{"scrapped"}, Discount: 0.9})
	if err != nil {
		log.Fatal(err)
	}
	m, err := p.Draw(context.Background(), posterior.Training, 50, 1, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Mean.States.IDs, p.Mean.Outcomes[0].Prob, len(m.Outcomes))
	// Output: [scrapped working] [0.2 0.8] 50
}
