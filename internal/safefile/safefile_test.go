//go:build unix

package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func lists(t *testing.T, want int) {
	t.Helper()
	if entries, err := os.ReadDir("."); len(entries) != want {
		t.Errorf("the folder has %v (%v), want %d entries", entries, err, want)
	}
}

func TestFailedWriteChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("a", text("old")))
	fault := errors.New("fault")
	err := Write("a", func(w io.Writer) error { return errors.Join(text(strings.Repeat("x", 3*bufferSize))(w), fault) })
	if !errors.Is(err, fault) {
		t.Errorf("got %v", err)
	}
	holds(t, "a", "old")
	lists(t, 1)
}

func TestWriteKeepsLinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a", nil, 0o640))
	must(t, os.Symlink("a", "link"))
	must(t, Write("link", text("new")))
	holds(t, "a", "new")
	if info, err := os.Stat("a"); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("%v, %v", info.Mode(), err)
	}
}

func TestCheckLeavesNoTrace(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o666))
	must(t, errors.Join(Check("file"), Check("new"), CheckFolder("new/deep")))
	for _, err := range []error{Check("."), Check("none/a"), Check("none/"), Check("file/a"), CheckFolder("file"), CheckFolder("file/a")} {
		if err == nil || strings.Contains(err.Error(), ".robustmdp") {
			t.Errorf("got %v", err)
		}
	}
	holds(t, "file", "old")
	lists(t, 1)
}

func TestWriteFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	fill := func(fault error) map[string]func(io.Writer) error {
		return map[string]func(io.Writer) error{"a": text("new"), "b": func(io.Writer) error { return fault }}
	}
	if WriteFolder("x/y", fill(io.ErrShortWrite)) == nil {
		t.Error("the fault was lost")
	}
	lists(t, 0)
	must(t, WriteFolder("x/y", fill(nil)))
	holds(t, "x/y/a", "new")
	lists(t, 1)
}

func TestWriteFolderKeepsModesAndLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.Mkdir("x", 0o777), os.WriteFile("x/private", []byte("old"), 0o600), os.WriteFile("far", []byte("old"), 0o666), os.Symlink("../far", "x/link")))
	writers := map[string]func(io.Writer) error{"private": text("new"), "link": text("new"), "bad": func(io.Writer) error { return io.ErrShortWrite }}
	if WriteFolder("x", writers) == nil || Unfinished("x") {
		t.Error("a failed write must be reported, and leave the folder as it was")
	}
	holds(t, "far", "old")
	delete(writers, "bad")
	must(t, WriteFolder("x", writers))
	holds(t, "far", "new")
	if info, err := os.Stat("x/private"); err != nil || info.Mode().Perm() != 0o600 || Unfinished("x") {
		t.Errorf("got %v and %v", info, err)
	}
}

func TestWriteAppendsThroughADescriptor(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("log", []byte("old "), 0o666))
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	must(t, Write(fmt.Sprint("/dev/fd/", log.Fd()), text("new")))
	holds(t, "log", "old new")
}

func TestSame(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.WriteFile("a", nil, 0o666), os.Link("a", "hard"), os.Symlink(".", "here")))
	for pair, want := range map[[2]string]bool{
		{"a", "hard"}: true, {"a", "here/a"}: true, {"new", "here/new"}: true,
		{"a", "new"}: false, {"new", "other"}: false, {os.DevNull, os.DevNull}: false,
	} {
		if Same(pair[0], pair[1]) != want {
			t.Errorf("Same(%v) is not %v", pair, want)
		}
	}
}

func TestWriteFollowsALinkToANewFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("links", 0o777))
	must(t, os.Symlink("../a", "links/link"))
	if !Same("links/link", "a") {
		t.Error("the link and its target are taken for two files")
	}
	must(t, Write("links/link", text("new")))
	holds(t, "a", "new")
}
