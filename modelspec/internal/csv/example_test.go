package csv_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"robustmdp/modelspec/internal/csv"
)

func Example() {
	const saved = "Scenarios\n\nID Outcome;Weight\nmild;0,75\n2.0;25%\nsevere;?\n"
	columns := csv.Columns{Required: []string{"idoutcome", "weight"}}
	r, err := csv.NewReader(context.Background(), strings.NewReader(saved), "weights.csv", columns)
	if err != nil {
		log.Fatal(err)
	}
	idColumn, weightColumn := r.Column("idoutcome"), r.Column("weight")
	fmt.Println(r.Each(func(row *csv.Row) {
		if id, weight := row.ID(idColumn), row.Number(weightColumn); row.OK() {
			fmt.Println(id, weight)
		}
	}))
	// Output:
	// mild 0.75
	// 2 0.25
	// weights.csv:6: Weight "?" is not a number; write a finite number, such as 0.25 or -3e4
}
