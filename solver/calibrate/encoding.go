package calibrate

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/gob"
	"maps"
	"slices"
	"strconv"

	"github.com/gocarina/gocsv"
	"github.com/klauspost/compress/zstd"
)

// DrawCount is the number of rows of [DrawsFile].
const DrawCount = 2000

func encodeReplicates(replicates []*replicate) ([]byte, error) {
	var buffer bytes.Buffer
	compressor, err := zstd.NewWriter(&buffer, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	encoder := gob.NewEncoder(compressor)
	err = encoder.Encode(len(replicates))
	for _, r := range replicates { // one message each, since gob buffers a whole message
		err = cmp.Or(err, encoder.Encode(r))
	}
	err = cmp.Or(err, compressor.Close())
	return buffer.Bytes(), err
}

func decodeReplicates(content []byte) (replicates []*replicate, err error) {
	decompressor, err := zstd.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	decoder, count := gob.NewDecoder(decompressor), 0
	for err = decoder.Decode(&count); err == nil && len(replicates) < count; {
		r := new(replicate)
		err, replicates = decoder.Decode(r), append(replicates, r)
	}
	return replicates, err
}

// encodeDraws writes a column for each uncertain parameter, as outcomes.draws reads them.
func (c *Calibration) encodeDraws() ([]byte, error) {
	draws := c.DrawParameters(DrawCount)
	records := [][]string{append([]string{".draw"}, c.layout.ParameterNames...)}
	for i := range DrawCount {
		record := []string{strconv.Itoa(i + 1)}
		for _, name := range c.layout.ParameterNames {
			record = append(record, strconv.FormatFloat(draws[name][i], 'g', -1, 64))
		}
		records = append(records, record)
	}
	var buffer bytes.Buffer
	err := csv.NewWriter(&buffer).WriteAll(records)
	return buffer.Bytes(), err
}

// A fitRecord is a row of [FitFile].
type fitRecord struct {
	Observation string `csv:"observation"`
	FitRow
}

func encodeFit(fits map[string]Fit) ([]byte, error) {
	var records []fitRecord
	for _, name := range slices.Sorted(maps.Keys(fits)) {
		for _, r := range fits[name].Rows {
			records = append(records, fitRecord{name, r})
		}
	}
	return gocsv.MarshalBytes(records)
}

func decodeFit(content []byte) (map[string]Fit, error) {
	var records []fitRecord
	if err := gocsv.UnmarshalBytes(content, &records); err != nil {
		return nil, err
	}
	rowsByName := map[string][]FitRow{}
	for _, record := range records {
		rowsByName[record.Observation] = append(rowsByName[record.Observation], record.FitRow)
	}
	return newFits(rowsByName), nil
}
