package modelspec_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"robustmdp/internal/mdptest"
	"robustmdp/modelspec"
	"robustmdp/solver/posterior"
)

// BenchmarkFitLog does all that the fit command does, for 10 million rows over
// 20,000 distinct transitions.
func BenchmarkFitLog(b *testing.B) {
	const rows, states, actions, successors = 10_000_000, 1000, 4, 5
	text, rng := bytes.NewBufferString("idstatefrom,idaction,idstateto,reward\n"), mdptest.Seeded(1)
	for range rows {
		s, a := rng.IntN(states), rng.IntN(actions)
		fmt.Fprintf(text, "%d,%d,%d,%.3f\n", s, a, (s+a+7*rng.IntN(successors))%states, rng.Float64())
	}
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	path, dir := filepath.Join(b.TempDir(), "log.csv"), b.TempDir()
	must(os.WriteFile(path, text.Bytes(), 0o666))
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		in, p, err := modelspec.ReadLog(b.Context(), path, modelspec.LogOptions{Prior: posterior.DefaultPrior})
		must(err)
		in.Model, err = p.Draw(b.Context(), posterior.Training, 50, 1, 2)
		must(err)
		in.Test, err = p.Draw(b.Context(), posterior.Test, 100, 1, 2)
		must(err)
		must(modelspec.WriteFolder(b.Context(), dir, in))
	}
}
