package modelspec_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
)

func ExampleLoad() {
	in, err := modelspec.Load(context.Background(), "sir", modelspec.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(in.Model.NumStates(), in.Model.Actions.IDs)

	_, err = modelspec.Load(context.Background(), "sir", modelspec.Options{Start: "S=4;I=1"})
	if bad, ok := errors.AsType[*modelspec.Error](err); ok {
		fmt.Println(bad.Cause)
	}
	// Output:
	// 21 [expose confine]
	// the model has no state "S=4;I=1" (did you mean "S=4,I=1"?)
}

func ExampleWriteTable() {
	b := mdp.Builder{Sense: mdp.Minimize}
	b.Add(mdp.Transition{From: "S=1,I=0", Action: "=wait", To: "S=1,I=0", Probability: 1, Reward: 2.5})
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	if err := modelspec.WriteTable(context.Background(), os.Stdout, m); err != nil {
		log.Fatal(err)
	}
	// Output:
	// idstatefrom,idaction,idstateto,probability,cost
	// "S=1,I=0",'=wait,"S=1,I=0",1,2.5
}
