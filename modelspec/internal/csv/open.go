package csv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"robustmdp/internal/fault"

	"github.com/klauspost/compress/gzip"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on any one file.
const (
	MaxLines     = 100_000_000
	MaxLineBytes = 1 << 20
	MaxBytes     = 8 << 30 // once decompressed

	// Tables shrink by a factor of 3 to 50. An archive that has grown past
	// freeExpansion bytes and MaxExpansion times its size is refused at once,
	// and not after the minutes that it takes to reach MaxBytes.
	MaxExpansion  = 200
	freeExpansion = 128 << 20
)

// StandardInput is the path that stands for standard input, where no file system is given.
const StandardInput = "-"

// An unclosedFile stays open for its owner.
type unclosedFile struct{ fs.File }

func (unclosedFile) Close() error { return nil }

// OpenText opens a file of fsys, or of the disk if fsys is nil, and yields its
// text as UTF-8. It undoes gzip, xz and what a byte-order mark announces. Every
// error, from reading too, is an [*fault.Error].
func OpenText(fsys fs.FS, path string) (io.ReadCloser, error) {
	var file fs.File
	var err error
	switch {
	case fsys != nil:
		file, err = fsys.Open(path)
	case path == StandardInput:
		file = unclosedFile{os.Stdin}
	default:
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, Unreadable(path, err)
	}
	t := &textFile{Closer: file, path: path, stored: counter{Reader: file}}
	if info, statErr := file.Stat(); statErr == nil && info.Size() > MaxBytes {
		err = t.tooLarge()
	} else if err = t.decode(); err != nil {
		err = t.explain(err)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return t, nil
}

// Unreadable explains an error of the file system.
func Unreadable(path string, err error) *fault.Error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fault.Error{File: path, Cause: err.Error(), Remedy: "check the path, and that it names a file that you may read"}
}

type textFile struct {
	io.Closer
	path         string
	stored, text counter
	archive      bool
}

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// readBytes makes one system call serve many of the decoder's small reads.
const readBytes = 64 << 10

func (t *textFile) decode() error {
	source := bufio.NewReaderSize(&t.stored, readBytes)
	var unpacked io.Reader = source
	var err error
	switch {
	case startsWith(source, "\x1f\x8b"):
		unpacked, err = gzip.NewReader(source)
		t.archive = true
	case startsWith(source, "\xfd7zXZ\x00"):
		unpacked, err = xz.NewReader(bufio.NewReader(&xzEnding{Reader: source}))
		t.archive = true
	}
	t.text.Reader = transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop))
	return err
}

// xzEnding insists on the two bytes that end an xz file, before any padding. The
// decoder alone takes a file that was cut between two blocks for a whole one.
type xzEnding struct {
	io.Reader
	last [2]byte
}

func (x *xzEnding) Read(p []byte) (int, error) {
	n, err := x.Reader.Read(p)
	data := bytes.TrimRight(p[:n], "\x00")
	for _, b := range data[max(0, len(data)-2):] {
		x.last = [2]byte{x.last[1], b}
	}
	if errors.Is(err, io.EOF) && string(x.last[:]) != "YZ" {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func startsWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic))
	return bytes.Equal(head, []byte(magic))
}

func (t *textFile) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return n, t.explain(err)
	case t.text.bytes > MaxBytes:
		return n, t.tooLarge()
	case t.text.bytes > max(freeExpansion, MaxExpansion*t.stored.bytes):
		return n, &fault.Error{
			File:   t.path,
			Cause:  fmt.Sprintf("the archive expands past the limit of %d times its size", MaxExpansion),
			Remedy: "if it is a real table, decompress it first",
		}
	}
	return n, err
}

func (t *textFile) explain(err error) error {
	if !t.archive {
		return Unreadable(t.path, err)
	}
	return &fault.Error{File: t.path, Cause: fmt.Sprintf("the archive is cut short or damaged (%v)", err), Remedy: "copy or compress it again"}
}

func (t *textFile) tooLarge() error {
	return &fault.Error{File: t.path, Cause: fmt.Sprintf("the text is past the limit of %d GiB", MaxBytes>>30), Remedy: "use fewer rows"}
}
