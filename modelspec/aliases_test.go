package modelspec_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"robustmdp/modelspec"
)

func TestCompressedCopyMayDifferInLineEndings(t *testing.T) {
	const plain = tableHeader + "0,0,0,1,1\n0,1,0,1,2\n"
	for text, isSame := range map[string]bool{
		strings.ReplaceAll(plain, "\n", "\r\n"): true,
		strings.TrimSpace(plain):                true,
		strings.Replace(plain, "1\n0", "10", 1): false,
	} {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		if _, err := writer.Write([]byte(text)); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		directory := folderOf(t, map[string]string{"true.csv": plain, "true.csv.gz": compressed.String()})
		_, err := modelspec.Load(t.Context(), directory, modelspec.Options{DiscountOptional: true})
		if (err == nil) != isSame {
			t.Errorf("%q: error %v", text, err)
		}
	}
}

func TestAliasYieldsToTheColumnItStandsFor(t *testing.T) {
	in, err := loadTableText(t, "state,Action,idstatefrom,Next State,probability,reward\nwell,go,7,7,1,1\n", 1)
	if err != nil || in.Model.States.IDs[0] != "7" || in.Model.Actions.IDs[0] != "go" {
		t.Errorf("got %+v, %v", in, err)
	}
}

func TestTruncatedRowEndsNothing(t *testing.T) {
	for columns, stateCount := range map[string]int{
		"done,truncated\n0,0,0,1,1,1,1": 1, "done,TimeLimit.truncated\n0,0,0,1,1,True,True": 1,
		"done,truncated\n0,0,0,1,1,1,": 2, "terminated,truncated\n0,0,0,1,1,1,1": 2,
	} {
		in, err := loadTableText(t, strings.TrimSpace(tableHeader)+","+columns+"\n", 1)
		if err != nil || in.Model.NumStates() != stateCount {
			t.Errorf("%q: expected %d states; error %v", columns, stateCount, err)
		}
	}
}
