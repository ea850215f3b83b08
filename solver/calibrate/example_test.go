package calibrate_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver/calibrate"
)

func Example() {
	ctx := context.Background()
	input, err := modelspec.LoadExample(ctx, "city-weekly", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	c, err := calibrate.Run(ctx, input.Epidemic, calibrate.Options{Particles: 8000})
	if err != nil {
		log.Fatal(err)
	}
	posterior, err := c.Condition(input.Epidemic, calibrate.Sampling{TrainingCount: 200})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d draws start after %s\n", len(posterior.Outcomes), c.UntilDate)
	// Output: 200 draws start after 2025-11-23
}
