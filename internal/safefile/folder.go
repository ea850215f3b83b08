package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// unfinished is in a folder while its files are being replaced.
const unfinished = ".robustmdp-unfinished"

// Unfinished reports whether [WriteFolder] was killed while it put files in place.
func Unfinished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, unfinished))
	return err == nil
}

// WriteFolder writes files beside their places, and then moves them all in. Like [Write]
// it keeps modes and follows links. Files by other names stay. So the folder is all old,
// all new, or [Unfinished].
func WriteFolder(dir string, writers map[string]func(io.Writer) error) (err error) {
	existing, ready := nearestFolder(dir), map[string]string{}
	defer func() {
		for _, temporary := range ready {
			_ = os.Remove(temporary)
		}
		for made := filepath.Clean(dir); err != nil && made != existing && os.Remove(made) == nil; {
			made = filepath.Dir(made)
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return describe(dir, err)
	}
	for name, write := range writers {
		path := filepath.Join(dir, name)
		target := resolve(path)
		ready[target] = filepath.Join(filepath.Dir(target), ".robustmdp-"+rand.Text())
		if err := Check(path); err != nil {
			return err
		}
		if err := prepare(ready[target], target, write); err != nil {
			return describe(path, err)
		}
	}
	marker := filepath.Join(dir, unfinished)
	if err := os.WriteFile(marker, nil, 0o666); err != nil {
		return describe(dir, err)
	}
	for target, temporary := range ready {
		if err := os.Rename(temporary, target); err != nil {
			return describe(target, err)
		}
	}
	return describe(dir, os.Remove(marker))
}

// CreateFolder is [WriteFolder], but a directory that does not exist yet appears in one rename.
func CreateFolder(dir string, writers map[string]func(io.Writer) error) error {
	dir = filepath.Clean(dir)
	if _, err := os.Lstat(dir); err == nil {
		return WriteFolder(dir, writers)
	}
	temporary := filepath.Join(filepath.Dir(dir), ".robustmdp-"+rand.Text())
	defer os.RemoveAll(temporary)
	err := os.MkdirAll(temporary, 0o777)
	for name, write := range writers {
		if path := filepath.Join(temporary, name); err == nil {
			err = prepare(path, path, write)
		}
	}
	if err == nil {
		err = os.Rename(temporary, dir)
	}
	return describe(dir, err)
}

// prepare writes a file with the mode of the one that it is to replace.
func prepare(path, target string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old, statErr := os.Stat(target); statErr == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	return cmp.Or(err, write(file), file.Sync(), file.Close())
}

// CheckFolder reports why [WriteFolder] could not write dir, and changes nothing.
func CheckFolder(dir string) error { return describe(dir, probe(nearestFolder(dir))) }

// nearestFolder is dir, or else its closest ancestor that exists.
func nearestFolder(dir string) string {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return dir
}
