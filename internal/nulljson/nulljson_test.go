package nulljson_test

import (
	"math"
	"testing"

	"robustmdp/internal/nulljson"
)

func TestNaNRoundTripsAsNull(t *testing.T) {
	type record struct {
		Known, Unknown float64
		Absent         *float64
	}
	text, err := nulljson.Marshal(record{Known: 1.5, Unknown: math.NaN()})
	if expected := `{"Known":1.5,"Unknown":null,"Absent":null}`; err != nil || string(text) != expected {
		t.Fatalf("got %s and %v, expected %s", text, err, expected)
	}
	var actual record
	err = nulljson.Unmarshal(text, &actual)
	if err != nil || actual.Known != 1.5 || !math.IsNaN(actual.Unknown) || actual.Absent != nil {
		t.Errorf("got %+v and %v", actual, err)
	}
}
