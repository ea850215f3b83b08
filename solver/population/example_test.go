package population_test

import (
	"context"
	"fmt"
	"log"

	"robustmdp/modelspec"
	"robustmdp/solver/population"
)

func ExampleModel_NewSystem() {
	in, err := modelspec.Load(context.Background(), "city-ages", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m := in.Epidemic
	system, err := m.NewSystem(population.SystemOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Groups.Names, len(system.Cells), "cells", len(system.Moves), "moves")
	fmt.Println("the last day is", m.Date(m.Horizon-1).Format("2 January 2006"))
	// Output:
	// [children adults elderly] 18 cells 24 moves
	// the last day is 4 January 2026
}
