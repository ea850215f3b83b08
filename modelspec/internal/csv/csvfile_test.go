package csv

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"robustmdp/internal/ids"
)

func requireSameBits(t *testing.T, text string) (taken bool) {
	t.Helper()
	got, taken := parseDecimal(text, '.')
	if want, err := strconv.ParseFloat(text, 64); taken && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
		t.Fatalf("%q gives %v, but strconv gives %v, %v", text, got, want, err)
	}
	return taken
}

func TestDecimalsAreCorrectlyRounded(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		x := rng.NormFloat64() * math.Pow(10, float64(rng.IntN(18)-4))
		if text := strconv.FormatFloat(x, 'f', -1, 64); !requireSameBits(t, text) && math.Abs(x) > 1e-10 {
			t.Fatalf("%s missed the fast path", text)
		}
		requireSameBits(t, strconv.FormatFloat(x, 'f', rng.IntN(30), 64))
		// Halfway between two floats, and just to either side.
		half := strconv.FormatUint(1<<52+rng.Uint64N(1<<52), 10)
		for _, tail := range []string{".5", ".500", ".501", ".499"} {
			requireSameBits(t, half+tail)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, text := range []string{"0", "-0.0", "1.", "9999999999999999999", "18446744073709551616", "0.0000000000000000000000000001", "0.1234567:9", "1,234.5%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		requireSameBits(t, text)
		for _, mark := range []byte{'.', ',', noMark} {
			if x, _ := parseNumber(text, mark); math.IsNaN(x) || math.IsInf(x, 0) {
				t.Fatalf("%q gives %v", text, x)
			}
		}
	})
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		text string
		mark byte
		want float64
		err  error
	}{
		{"1.234", '.', 1.234, nil}, {"1,234", ',', 1.234, nil}, {"0,234", '.', 0.234, nil}, {"1234.567", ',', 1234.567, nil},
		{"1,234", '.', 0, errAmbiguous}, {"-12.345", ',', 0, errAmbiguous}, {"1.234", noMark, 0, errAmbiguous},
		{"1,234,567", '.', 1234567, nil}, {"1.234,5", ',', 1234.5, nil}, {"1\u202f234,5", ',', 1234.5, nil}, {"1'234.5", '.', 1234.5, nil},
		{"1,5E-03", ',', 0.0015, nil}, {".5", '.', 0.5, nil}, {"+2", '.', 2, nil}, {"7%", '.', 0.07, nil}, {"1e-300", '.', 1e-300, nil},
		{"1,23,4", '.', 0, errNotNumber}, {"1 2", '.', 0, errNotNumber}, {"NA", '.', 0, errNotNumber}, {"$5", '.', 0, errNotNumber}, {"-", '.', 0, errNotNumber},
		{"NaN", '.', 0, errNotFinite}, {"-Inf", ',', 0, errNotFinite}, {"1e999", '.', 0, errNotFinite},
	} {
		if got, err := parseNumber(c.text, c.mark); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q with mark %q: got %v, %v; want %v, %v", c.text, c.mark, got, err, c.want, c.err)
		}
	}
}

func TestCanonicalID(t *testing.T) {
	for id, want := range map[string]string{"1.0": "1", "-3.00": "-3", "-0.0": "0", "1e+05": "100000", "1.2E+01": "12", "0.000000e+00": "0"} {
		if got := CanonicalID(id); got != want {
			t.Errorf("%s gives %s, want %s", id, got, want)
		}
	}
	for _, id := range []string{"007", "1.5", "1.10", "1E5", "1,0", "1.", "1.0.0", "1.5e+00", "1e+99", "-", "a"} {
		if got := CanonicalID(id); got != id {
			t.Errorf("%s gives %s", id, got)
		}
	}
}

func TestGuard(t *testing.T) {
	for label, want := range map[string]string{"=1+1": "'=1+1", "@x": "'@x", "+1": "'+1", "-1+1": "'-1+1", "'=x": "''=x", "-1": "-1", "'a": "'a", "a=b": "a=b"} {
		if got := ids.Guard(label); got != want || ids.Unguard(got) != label {
			t.Errorf("%s gives %s and then %s", label, got, ids.Unguard(got))
		}
	}
}

// The splitters agree with each other, and with encoding/csv where it has no complaint.
func FuzzSplit(f *testing.F) {
	for _, text := range []string{"a,b\n1,2\n", "123456789,,,abcdefghijklmnop,\x80\xac\n\n-,\x0b", "\"a\"\"b\",\"c\nd\"\n", "\"open,a\nb", "a\"b, \"c\" ,d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows := func(quotes bool) (rows [][]string) {
			s := splitter{separator: ',', newline: '\n'}
			s.reset(block{text: text})
			for s.quotes = s.quotes || quotes; s.more(); {
				s.split()
				row := make([]string, s.filled())
				for i := range row {
					row[i] = s.cell(i)
				}
				if len(row) > 0 {
					rows = append(rows, row)
				}
			}
			return rows
		}
		got := rows(false)
		if slow := rows(true); !slices.EqualFunc(got, slow, slices.Equal) {
			t.Fatalf("%q, but byte by byte %q", got, slow)
		}
		r := csv.NewReader(strings.NewReader(text))
		r.FieldsPerRecord = -1
		records, err := r.ReadAll()
		if err != nil || strings.Contains(text, "\r") {
			return
		}
		var want [][]string
		for _, row := range records {
			for i := range row {
				row[i] = trim(row[i])
			}
			for len(row) > 0 && row[len(row)-1] == "" {
				row = row[:len(row)-1]
			}
			if len(row) > 0 {
				want = append(want, row)
			}
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q, but encoding/csv gives %q", got, want)
		}
	})
}

func countRows(t *testing.T, text io.Reader) (rows int, err error) {
	t.Helper()
	r, err := NewReader(t.Context(), text, "file", Columns{Required: []string{"a", "b"}})
	if err != nil {
		return 0, err
	}
	err = r.Each(func(*Row) { rows++ })
	return rows, err
}

func TestStrayQuoteInALongFile(t *testing.T) {
	const rows = 600_000
	if got, err := countRows(t, strings.NewReader("a,b\n5\" pipe,1\n"+strings.Repeat("x,1\n", rows))); got != rows+1 || err != nil {
		t.Errorf("got %d rows, %v", got, err)
	}
}

func TestStop(t *testing.T) {
	r, err := NewReader(t.Context(), strings.NewReader("a,b\n"+strings.Repeat("1,2\n", blockBytes)), "file", Columns{})
	if err != nil {
		t.Fatal(err)
	}
	last := 0
	if err := r.Each(func(row *Row) { last = row.Line; row.Stop() }); err != nil || last > blockBytes/2 {
		t.Errorf("read to line %d; %v", last, err)
	}
}

type endless byte

func (b endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestLimits(t *testing.T) {
	if _, err := countRows(t, io.MultiReader(strings.NewReader("a,b\n1,2\n"), endless('x'))); err == nil || !strings.Contains(err.Error(), "file:3: the line is past the limit") {
		t.Errorf("endless line: %v", err)
	}
	c := cutter{source: endless('\n'), newline: '\n', lines: MaxLines - 10}
	if _, err := c.next(nil); err == nil || !strings.Contains(err.Error(), "limit of 100000000 lines") {
		t.Errorf("endless lines: %v", err)
	}

	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	if _, err := io.CopyN(w, endless(' '), 1<<20); err != nil {
		t.Fatal(err)
	}
	w.Close()
	text, err := OpenText(fstest.MapFS{"a.gz": {Data: bytes.Repeat(member.Bytes(), 1000)}}, "a.gz")
	if err != nil {
		t.Fatal(err)
	}
	if n, err := io.Copy(io.Discard, text); n > 2*freeExpansion || err == nil || !strings.Contains(err.Error(), "expands past the limit") {
		t.Errorf("an archive gave %d bytes, %v", n, err)
	}
}
