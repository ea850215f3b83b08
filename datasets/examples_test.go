package datasets_test

import (
	"fmt"

	"robustmdp/datasets"
)

func ExampleFiles() {
	fmt.Println(datasets.Files("covid"))
	// Output: [examples/covid.yaml examples/covid.csv]
}
