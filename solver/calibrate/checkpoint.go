package calibrate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"robustmdp/internal/safefile"
)

const (
	checkpointPrefix = "replicate-"
	keyLength        = 32 // hexadecimal digits
	// samplerVersion changes when the same options give other replicates.
	samplerVersion = 1
)

// A checkpointStore keeps finished replicates, one to a file. There are no locks: every file is
// written whole, and is right whoever wrote it.
type checkpointStore struct {
	directory string // empty if there is no store
	key       string // a hash of all that the replicates depend on
}

func (s *sampler) newCheckpointStore() checkpointStore {
	inputs := fmt.Appendln(nil, FormatVersion, samplerVersion, s.layout, s.history, s.seed, s.options.Particles)
	for _, r := range s.rows {
		inputs = fmt.Appendln(inputs, s.model.Observations[r.observation].Name, r.Time, r.Value)
	}
	if s.from != nil {
		inputs = fmt.Appendln(inputs, s.from.Checksum, s.from.Until, s.from.LogEvidence)
	}
	return checkpointStore{s.options.Checkpoints, computeChecksum(inputs)[:keyLength]}
}

func (c checkpointStore) getPath(index int) string {
	return filepath.Join(c.directory, fmt.Sprintf("%s%s-%d.gob.zst", checkpointPrefix, c.key, index))
}

// load returns nil if a job has no checkpoint, or a damaged one, which fails the checksum of its compression.
func (c checkpointStore) load(j job) *replicate {
	if c.directory == "" {
		return nil
	}
	content, err := os.ReadFile(c.getPath(j.index))
	if err != nil {
		return nil
	}
	replicates, err := decodeReplicates(content)
	if err != nil || len(replicates) != 1 || replicates[0].Index != j.index || replicates[0].Size != j.size {
		return nil
	}
	return replicates[0]
}

func (c checkpointStore) save(r *replicate) error {
	if c.directory == "" {
		return nil
	}
	content, err := encodeReplicates([]*replicate{r})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.directory, 0o777); err != nil {
		return err
	}
	return safefile.Write(c.getPath(r.Index), writeBytes(content))
}

func (c checkpointStore) saveAll(replicates []*replicate) error {
	for _, r := range replicates {
		if err := c.save(r); err != nil {
			return err
		}
	}
	return nil
}

// removeAll leaves any file that it cannot remove, which is harmless.
func (c checkpointStore) removeAll() {
	entries, _ := os.ReadDir(c.directory)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), checkpointPrefix+c.key) {
			_ = os.Remove(filepath.Join(c.directory, entry.Name()))
		}
	}
}

func hasCheckpoints(directory string) bool {
	entries, _ := os.ReadDir(directory)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), checkpointPrefix)
	})
}
