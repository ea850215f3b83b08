package calibrate

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"robustmdp/internal/fault"
	"robustmdp/internal/safefile"
)

// FormatVersion changes when the meaning of a calibration's files does.
const FormatVersion = 1

// The files of a calibration's directory.
const (
	ManifestFile = "calibration.json"
	DrawsFile    = "draws.csv"
	FitFile      = "fit.csv"
	StatesFile   = "states.gob.zst"
)

// An envelope is the manifest with what it takes to trust it.
type envelope struct {
	Version  int             `json:"format_version"`
	Checksum string          `json:"sha256"` // of Manifest, without white space
	Manifest json.RawMessage `json:"calibration"`
}

type manifest struct {
	Summary
	Walks     map[string][]Band `json:"walks"`
	Layout    layout            `json:"layout"`
	Checksums map[string]string `json:"files"`
}

func computeChecksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// CheckDirectory reports why [Calibration.Save] could not or should not write a directory, and changes
// nothing. It may replace a calibration, and no other file.
func CheckDirectory(directory string) error {
	if info, err := os.Stat(directory); err == nil && !info.IsDir() {
		return &fault.Error{File: directory, Cause: "this is a file", Remedy: "name a directory for the calibration"}
	}
	if stored, _ := readEnvelope(directory); stored.Version > FormatVersion {
		return newVersionError(directory, stored.Version)
	} else if stored.Version > 0 || safefile.Unfinished(directory) || exists(filepath.Join(directory, StatesFile)) {
		return safefile.CheckFolder(directory)
	}
	for _, name := range []string{ManifestFile, DrawsFile, FitFile} {
		if path := filepath.Join(directory, name); exists(path) {
			return &fault.Error{
				File: path, Cause: "this file is not part of a calibration, and would be replaced",
				Remedy: "name a new directory for the calibration",
			}
		}
	}
	return safefile.CheckFolder(directory)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Save writes the calibration to a directory, whole or not at all. If it ran to its end, the
// checkpoints of its replicates there are removed.
func (c *Calibration) Save(directory string) error {
	if err := CheckDirectory(directory); err != nil {
		return err
	}
	states, statesErr := encodeReplicates(c.replicates)
	draws, drawsErr := c.encodeDraws()
	fit, fitErr := encodeFit(c.Observations)
	files := map[string][]byte{StatesFile: states, DrawsFile: draws, FitFile: fit}
	stored := manifest{c.Summary, c.Walks, c.layout, map[string]string{}}
	for name, content := range files {
		stored.Checksums[name] = computeChecksum(content)
	}
	compact, err := json.Marshal(stored)
	if err := cmp.Or(err, statesErr, drawsErr, fitErr); err != nil {
		return err
	}
	c.Checksum = computeChecksum(compact)
	indented, err := json.MarshalIndent(envelope{FormatVersion, c.Checksum, compact}, "", " ")
	if err != nil {
		return err
	}
	files[ManifestFile] = append(indented, '\n')
	writers := map[string]func(io.Writer) error{}
	for name, content := range files {
		writers[name] = writeBytes(content)
	}
	if err := safefile.CreateFolder(directory, writers); err != nil {
		return err
	}
	if c.checkpointKey != "" && (c.Status == Converged || c.Status == Unconverged) {
		checkpointStore{directory, c.checkpointKey}.removeAll()
	}
	return nil
}

func writeBytes(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func readEnvelope(directory string) (stored envelope, err error) {
	content, err := os.ReadFile(filepath.Join(directory, ManifestFile))
	if err != nil {
		return stored, err
	}
	err = json.Unmarshal(content, &stored)
	return stored, err
}

// ListFiles returns the paths of a calibration's files.
func ListFiles(directory string) (paths []string) {
	for _, name := range []string{ManifestFile, DrawsFile, FitFile, StatesFile} {
		paths = append(paths, filepath.Join(directory, name))
	}
	return paths
}

// Open reads what [Calibration.Save] wrote. A directory that is missing, damaged or in a newer
// format is a *modelspec.Error.
func Open(directory string) (*Calibration, error) {
	stored, checksum, err := readManifest(directory)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(stored.Checksums)) {
		if files[name], err = os.ReadFile(filepath.Join(directory, name)); err != nil {
			return nil, newDamageError(directory, name, "it cannot be read: "+cmp.Or(errors.Unwrap(err), err).Error())
		} else if computeChecksum(files[name]) != stored.Checksums[name] {
			return nil, newDamageError(directory, name, "its checksum is not the one in "+ManifestFile)
		}
	}
	c := &Calibration{
		Summary: stored.Summary, Walks: stored.Walks, Checksum: checksum, layout: stored.Layout, directory: directory,
	}
	if c.replicates, err = decodeReplicates(files[StatesFile]); err != nil {
		return nil, newDamageError(directory, StatesFile, err.Error())
	}
	if c.Observations, err = decodeFit(files[FitFile]); err != nil {
		return nil, newDamageError(directory, FitFile, err.Error())
	}
	return c, nil
}

func readManifest(directory string) (stored manifest, checksum string, err error) {
	wrapper, err := readEnvelope(directory)
	pathErr, isUnreadable := errors.AsType[*fs.PathError](err)
	var compact bytes.Buffer
	switch {
	case safefile.Unfinished(directory):
		err = newDamageError(directory, "", "a process was killed while it replaced the files")
	case isUnreadable && hasCheckpoints(directory):
		err = &fault.Error{
			File: directory, Cause: "the directory has replicates that have not been merged",
			Remedy: "run the same calibration again, without a shard",
		}
	case isUnreadable:
		err = &fault.Error{
			File: directory, Cause: fmt.Sprintf("there is no calibration here: %s: %v", ManifestFile, pathErr.Err),
			Remedy: "name a directory that a calibration was written to",
		}
	case wrapper.Version > FormatVersion:
		err = newVersionError(directory, wrapper.Version)
	case err != nil || wrapper.Version < 1 || json.Compact(&compact, wrapper.Manifest) != nil:
		err = newDamageError(directory, ManifestFile, "it is not the JSON of a calibration")
	case computeChecksum(compact.Bytes()) != wrapper.Checksum || json.Unmarshal(wrapper.Manifest, &stored) != nil:
		err = newDamageError(directory, ManifestFile, "its checksum does not match its content")
	}
	return stored, wrapper.Checksum, err
}

func newDamageError(directory, name, detail string) error {
	return &fault.Error{
		File: filepath.Join(directory, name), Cause: "the calibration is damaged: " + detail,
		Remedy: "restore it from a copy, or calibrate again",
	}
}

func newVersionError(directory string, version int) error {
	return &fault.Error{
		File:   filepath.Join(directory, ManifestFile),
		Cause:  fmt.Sprintf("it has format version %d, and this robustmdp reads up to %d", version, FormatVersion),
		Remedy: "upgrade robustmdp, or calibrate again in another directory",
	}
}
