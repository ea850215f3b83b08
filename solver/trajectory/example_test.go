package trajectory_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver/rule"
	"robustmdp/solver/trajectory"
)

func Example() {
	ctx := context.Background()
	input, err := modelspec.LoadExample(ctx, "city", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	policies := []rule.Policy{{Name: "lockdown", Rule: rule.Always("lockdown")}}
	study, err := trajectory.New(ctx, input.Model, input.Epidemic, policies, trajectory.Settings{Length: 28, Every: 7})
	if err != nil {
		log.Fatal(err)
	}
	if err := study.Average(ctx, 100, nil); err != nil {
		log.Fatal(err)
	}
	for i, q := range study.Recorded {
		if q.Column == "lockdown_days" {
			fmt.Printf("%v: %.0f\n", study.Times, study.Curves[0][i].Mean)
		}
	}
	// Output: [0 7 14 21 28]: [0 7 14 21 28]
}
