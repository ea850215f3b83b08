// Package safefile writes files whole or not at all: a reader, or a process
// that races the writer, sees the old content or the new and nothing between.
package safefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// bufferSize keeps system calls out of the profile of a table of many rows.
const bufferSize = 64 << 10

// Write replaces the file at path with what write produces. It follows a
// symbolic link, and streams to a device, a pipe or an open descriptor, which cannot be replaced.
func Write(path string, write func(io.Writer) error) error {
	put, target := replace, resolve(path)
	if isStream(path) {
		put, target = stream, path
	}
	return describe(path, put(target, func(w io.Writer) error { return Buffered(w, write) }))
}

// Buffered hands write a buffer in front of w. It reports the first error of
// any write to that buffer, so write need not check each.
func Buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, bufferSize)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// Check reports why [Write] could not write path, and changes nothing.
func Check(path string) error {
	if isStream(path) {
		return nil
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return describe(path, err)
		}
		file.Close()
	}
	return describe(path, probe(filepath.Dir(resolve(path))))
}

// Same reports whether two paths name one file, now or once it is written.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB) && (!isStream(a) || !isStream(b))
	}
	a, b = resolve(a), resolve(b)
	return errA != nil && errB != nil && filepath.Base(a) == filepath.Base(b) &&
		a != filepath.Dir(a) && Same(filepath.Dir(a), filepath.Dir(b))
}

func probe(dir string) error {
	file, err := os.CreateTemp(dir, ".robustmdp-")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// resolve follows symbolic links, even to a file that does not exist yet.
func resolve(path string) string {
	const mostLinks = 40 // Linux's limit, which also ends a cycle
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil || descriptor(path) >= 0 {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // it holds the link, so it exists
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() && !info.IsDir() || descriptor(resolve(path)) >= 0)
}

// descriptor gives the number of a path such as /dev/fd/3, and −1 for any other. The file
// behind one is the caller's, who may have opened it to append.
func descriptor(path string) int {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
	number, err := strconv.Atoi(filepath.Base(path))
	if err != nil || dir != "/dev/fd" && dir != fmt.Sprintf("/proc/%d/fd", os.Getpid()) {
		return -1
	}
	return number
}

func stream(path string, write func(io.Writer) error) error {
	file, err := openStream(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// describe names the user's path in place of a temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
