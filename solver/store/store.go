package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"robustmdp/internal/nulljson"
	"robustmdp/internal/safefile"
	"robustmdp/solver"
	"robustmdp/solver/mdp"
	"robustmdp/solver/risk"
)

const (
	// formatVersion changes when the meaning of a cell's file or key does.
	formatVersion = 2

	filePrefix = "cell-"

	// keyInName digits tell models apart in a listing. The file holds the whole key.
	keyInName = 16
)

// ErrVersion is wrapped by the error for a cell in a format that this program
// does not know. Such a cell is neither used nor replaced.
var ErrVersion = errors.New("unknown format version")

var errDamaged = errors.New("the file is damaged")

// A file is a cell with what it takes to trust it.
type file struct {
	Version  int             `json:"format_version"`
	Checksum string          `json:"sha256"` // of Cell, as written
	Cell     json.RawMessage `json:"cell"`
}

type cell struct {
	Key       string          `json:"key"`
	TimeLimit float64         `json:"time_limit"` // in seconds
	Result    *solver.Result  `json:"result"`
	Returns   []solver.Return `json:"returns"`
	Pairs     mdp.Policy      `json:"pairs,omitempty"`
	Mixed     []float64       `json:"mixed,omitempty"`
	Steps     []mdp.Policy    `json:"steps,omitempty"` // just one, where the model has stages
	Times     []float64       `json:"times,omitempty"`
}

// A Store is the cells of one model and its settings within a folder, which
// may hold others too.
type Store struct {
	dir, key  string
	former    func() (key string, rate float64) // of version 1
	timeLimit float64
}

// An Origin says where a compiled model came from. The zero value suits a table.
type Origin struct {
	// Fingerprint is a hash of what the model was compiled from.
	Fingerprint string
	// Version1 compiles the model as format version 1 did.
	Version1 func() (*mdp.Model, error)
}

// Open checks that a folder can be written. The first cell makes it, if need be.
func Open(dir string, p solver.Problem, o solver.Options, origin Origin) (*Store, error) {
	if err := safefile.CheckFolder(dir); err != nil {
		return nil, err
	}
	s := &Store{dir: dir, key: key(p, o, origin.Fingerprint), timeLimit: cmp.Or(o.TimeLimit, solver.DefaultTimeLimit).Seconds()}
	s.former = sync.OnceValues(func() (string, float64) {
		if s.count(s.key) == 0 {
			return "", 0
		}
		var err error
		if origin.Version1 != nil {
			now := p.Model
			if p.Model, err = origin.Version1(); err == nil && len(now.Outcomes) < len(p.Model.Outcomes) {
				p.Model, err = solver.SelectOutcome(p.Model, now.Outcomes[0].ID)
			}
		}
		if err != nil || p.Model == nil { // version 1 refused it, and so stored nothing
			return "", 0
		}
		return version1Key(p, o), p.Model.Rate
	})
	return s, nil
}

// Finished gives the results of those cells that need no more work, and the
// paths of damaged files, whose cells do.
func (s *Store) Finished(criteria []risk.Criterion) (results []*solver.Result, damaged []string, err error) {
	for _, c := range criteria {
		stored, err := s.read(s.key, c)
		path := s.path(s.key, c)
		if former, rate := s.former(); stored == nil && err == nil && former != "" {
			if stored, err = s.read(former, c); stored != nil && rate > 0 && stored.Steps != nil {
				migrateSteps(stored.Result, rate)
			}
			path = s.path(former, c)
		}
		switch {
		case errors.Is(err, errDamaged):
			damaged = append(damaged, path)
		case err != nil:
			return nil, nil, err
		case s.settles(stored):
			results = append(results, stored.Result)
		}
	}
	return results, damaged, nil
}

// Save keeps a result, unless another process has kept one as good meanwhile.
func (s *Store) Save(r *solver.Result) error {
	c := risk.Criterion{Lambda: r.Lambda, Alpha: r.Alpha}
	stored, err := s.read(s.key, c)
	if err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	if s.settles(stored) && (stored.Result.Status != solver.TimeLimit || stored.Result.Gap <= r.Gap && r.Status == solver.TimeLimit) {
		return nil
	}
	steps := r.Plan.Steps
	if len(steps) > 1 && &steps[0][0] == &steps[1][0] {
		steps = steps[:1]
	}
	content, err := nulljson.Marshal(cell{s.key, s.timeLimit, r, r.Returns, r.Plan.Policy, r.Plan.Mixed, steps, r.Plan.Times})
	if err := cmp.Or(err, os.MkdirAll(s.dir, 0o777)); err != nil {
		return err
	}
	return safefile.Write(s.path(s.key, c), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(file{formatVersion, checksum(content), content})
	})
}

// Others counts the folder's cells that belong to other models or settings.
func (s *Store) Others() int {
	former, _ := s.former()
	return s.count(s.key, cmp.Or(former, s.key))
}

// count counts the cells that have none of some keys.
func (s *Store) count(without ...string) (count int) {
	entries, _ := os.ReadDir(s.dir) // there may be no folder yet
	for _, entry := range entries {
		rest, isCell := strings.CutPrefix(entry.Name(), filePrefix)
		if isCell && !slices.ContainsFunc(without, func(key string) bool { return strings.HasPrefix(rest, key[:keyInName]) }) {
			count++
		}
	}
	return count
}

// settles reports whether solving a cell again could not be expected to do better.
func (s *Store) settles(stored *cell) bool {
	if stored == nil {
		return false
	}
	mayHaveTimedOut := stored.Result.Status == solver.TimeLimit || stored.Result.Status == solver.Undecided
	return !mayHaveTimedOut || stored.TimeLimit >= s.timeLimit
}

func (s *Store) path(key string, c risk.Criterion) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s%s-alpha%v-lambda%v.json", filePrefix, key[:keyInName], c.Alpha, c.Lambda))
}

// read gives nil for a cell that has no file.
func (s *Store) read(key string, c risk.Criterion) (*cell, error) {
	text, err := os.ReadFile(s.path(key, c))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var f file
	var stored cell
	switch err := json.Unmarshal(text, &f); {
	case f.Version > formatVersion:
		return nil, fmt.Errorf("%s: %w %d; this robustmdp reads version %d, so upgrade it or use another folder", s.path(key, c), ErrVersion, f.Version, formatVersion)
	case err != nil || f.Version < 1 || f.Checksum != checksum(f.Cell) || nulljson.Unmarshal(f.Cell, &stored) != nil:
		return nil, errDamaged
	case stored.Key != key || stored.Result == nil || stored.Result.Lambda != c.Lambda || stored.Result.Alpha != c.Alpha:
		return nil, errDamaged // another cell's file, renamed
	}
	if len(stored.Steps) == 1 {
		stored.Steps = slices.Repeat(stored.Steps, stored.Result.Horizon)
	}
	stored.Result.Returns, stored.Result.Plan = stored.Returns, mdp.Plan{Policy: stored.Pairs, Mixed: stored.Mixed, Steps: stored.Steps, Times: stored.Times}
	return &stored, nil
}

func checksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
