// Package csv reads CSV files as people save them, and at the speed that
// millions of rows need: it streams blocks of text to several goroutines, and
// allocates nothing for a row.
//
// It finds the separator, the header and the decimal mark. What can be read in
// only one way is read so; what cannot is an [fault.Error] with its line.
package csv

import (
	"context"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"sync"

	"robustmdp/internal/fault"
)

// A Reader yields the rows below a file's header, once.
type Reader struct {
	Header     []string // as written; "" for a column with no name
	HeaderLine int
	Ignored    []string // unknown columns
	Further    []string // those of them that start with numbers and are no index, if such are wanted
	Notes      []string // what was left unread, for the user
	Preamble   string   // the text above the header
	// Comment, if set, is shown each comment below the header, in its turn among the rows of [Reader.Each].
	Comment func(line string)

	ctx        context.Context
	path       string
	file       io.Closer
	cutter     cutter
	first      block // what follows the header in its block
	headerText string
	columns    map[string]int
	separator  byte
	mark       byte // decimal
	thousands  bool // the other mark was seen to separate thousands
	hashLabels bool // rows start with a label such as #1
	knownIDs   bool // as in Columns
}

// Open opens a file as [OpenText] does, and reads its header.
func Open(ctx context.Context, fsys fs.FS, path string, columns Columns) (*Reader, error) {
	text, err := OpenText(fsys, path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(ctx, text, path, columns)
	if err != nil {
		text.Close()
		return nil, err
	}
	r.file = text
	return r, nil
}

// NewReader reads the header of UTF-8 text. The name is for messages.
func NewReader(ctx context.Context, text io.Reader, name string, columns Columns) (r *Reader, err error) {
	if r, err = newReader(ctx, text, name); err != nil {
		return nil, err
	}
	if err := r.readHeader(columns); err != nil {
		return nil, err
	}
	return r, nil
}

// newReader reads the first block, and checks that it is text.
func newReader(ctx context.Context, text io.Reader, name string) (r *Reader, err error) {
	r = &Reader{ctx: ctx, path: name, file: io.NopCloser(nil), cutter: cutter{source: text, path: name}}
	if r.first, err = r.cutter.next(nil); err != nil {
		return nil, err
	}
	if before, _, binary := strings.Cut(r.first.text[:min(len(r.first.text), smallBuffer)], "\x00"); binary {
		const cause = "a NUL byte shows that this is not CSV text: " +
			"it may be a workbook, a zip archive, or UTF-16 with no byte-order mark"
		return nil, r.fault(1+strings.Count(before, "\n"), cause, "save it as CSV in UTF-8")
	}
	return r, nil
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error { return r.file.Close() }

// Column gives the place of the named column, or −1.
func (r *Reader) Column(name string) int {
	if i, ok := r.columns[Key(name)]; ok {
		return i
	}
	return -1
}

// Unended reports whether the file, now read, stops without a line break.
func (r *Reader) Unended() bool { return r.cutter.unended }

// Each visits the rows in order. It returns the first several faults, as [fault.Join]
// does, or the error of the context.
func (r *Reader) Each(visit func(*Row)) error {
	return r.Parallel(1, func() func(*Row) { return visit })
}

// Parallel is [Reader.Each] on up to threads goroutines (0 means all cores).
// Each goroutine gets a visitor from newVisitor, which is never called
// concurrently, and sees its share of the rows in order. The faults do not
// depend on the threads.
func (r *Reader) Parallel(threads int, newVisitor func() func(*Row)) error {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	p := &pass{Reader: r, newVisitor: newVisitor, spare: min(threads, runtime.GOMAXPROCS(0), maxThreads) - 1}
	p.work(newVisitor(), r.first)
	p.helpers.Wait()
	if p.err != nil {
		return p.err
	}
	return fault.Join(p.faults)
}

// maxThreads parse as fast as one can read, and each more would only cost the
// memory of its visitor.
const maxThreads = 8

// A pass shares out a file's blocks. Goroutines take turns to read, each into a
// buffer of its own, and one more starts only when there is a block for it.
type pass struct {
	*Reader
	newVisitor func() func(*Row)
	helpers    sync.WaitGroup

	mutex  sync.Mutex // guards the cutter and what follows
	spare  int        // goroutines that may yet start
	faults []*fault.Error
	stop   bool
	err    error
}

func (p *pass) work(visit func(*Row), b block) {
	row := &Row{reader: p.Reader, splitter: p.splitter(block{})}
	for more := true; more; b, more = p.take(row, b.buffer) {
		row.visitAll(b, visit)
	}
}

// take collects a goroutine's faults and gives it the next block, if any.
func (p *pass) take(row *Row, buffer []byte) (b block, ok bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.faults, row.faults = append(p.faults, row.faults...), nil
	if p.err == nil {
		p.err = p.ctx.Err()
	}
	p.stop = p.stop || row.stop || len(p.faults) > fault.MaxFaults
	if p.err != nil || p.stop || p.cutter.done {
		return block{}, false
	}
	b, p.err = p.cutter.next(buffer)
	if p.spare > 0 && !p.cutter.done {
		p.spare--
		visit := p.newVisitor()
		p.helpers.Go(func() { p.work(visit, block{}) })
	}
	return b, p.err == nil
}

func (r *Reader) splitter(b block) splitter {
	s := splitter{separator: r.separator, newline: r.cutter.newline}
	s.reset(b)
	return s
}

func (r *Reader) fault(line int, cause, remedy string) *fault.Error {
	return &fault.Error{File: r.path, Line: line, Cause: cause, Remedy: remedy}
}
