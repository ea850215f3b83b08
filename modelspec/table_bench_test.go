package modelspec_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"robustmdp/datasets"
	"robustmdp/internal/mdptest"
	"robustmdp/modelspec"
	"robustmdp/solver/mdp"
)

func generatedTable(tb testing.TB, name string, prepare func(*mdp.Model)) (*mdp.Model, []byte) {
	tb.Helper()
	m, err := datasets.Generate(name)
	if err != nil {
		tb.Fatal(err)
	}
	if prepare != nil {
		prepare(m)
	}
	var text bytes.Buffer
	if err := modelspec.WriteTable(tb.Context(), &text, m); err != nil {
		tb.Fatal(err)
	}
	return m, text.Bytes()
}

func shuffleRows(text []byte) []byte {
	lines := slices.Collect(bytes.Lines(text))
	rows := lines[1:]
	mdptest.Seeded(1).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return bytes.Join(lines, nil)
}

func labelStates(format string) func(*mdp.Model) {
	return func(m *mdp.Model) {
		for s := range m.States.IDs {
			m.States.IDs[s] = fmt.Sprintf(format, s/100, s%100)
		}
	}
}

func BenchmarkLoadTable(b *testing.B) {
	for _, c := range []struct {
		name, model string
		prepare     func(*mdp.Model)
		edit        func([]byte) []byte
	}{
		{name: "tiny", model: "lockdown-10-10-1"},
		{name: "sparse", model: "sparse-25000-1-1"},
		{name: "outcomes", model: "garnet-500-100-1"},
		{name: "shuffled", model: "sparse-25000-1-1", edit: shuffleRows},
		{name: "labels", model: "sparse-25000-1-1", prepare: labelStates("ward%d-bed%d")},
		{name: "quoted", model: "sparse-25000-1-1", prepare: labelStates("S=%d,I=%d")},
		{name: "semicolons", model: "sparse-25000-1-1", edit: func(text []byte) []byte {
			return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(","), []byte(";")), []byte("."), []byte(","))
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, text := generatedTable(b, c.model, c.prepare)
			if c.edit != nil {
				text = c.edit(text)
			}
			path := filepath.Join(b.TempDir(), "table.csv")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := modelspec.Load(b.Context(), path, modelspec.Options{DiscountOptional: true}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkWriteTable(b *testing.B) {
	m, text := generatedTable(b, "sparse-25000-1-1", nil)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := modelspec.WriteTable(b.Context(), io.Discard, m); err != nil {
			b.Fatal(err)
		}
	}
}
