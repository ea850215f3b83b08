package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"robustmdp/internal/fault"
)

const (
	// smallBuffer holds most files whole, so that they never pay for blockBytes.
	smallBuffer = 16 << 10
	// blockBytes stays in a core's cache between reading and parsing.
	blockBytes = 256 << 10
)

// A block is a whole number of rows.
type block struct {
	buffer []byte
	text   string // shares the buffer's memory
	line   int    // on which text starts
}

// A cutter cuts a stream into blocks that can be parsed apart.
type cutter struct {
	source  io.Reader
	path    string
	newline byte   // '\r' in files of the classic Mac; 0 until known
	carry   []byte // read, but in no block yet
	lines   int    // in the blocks so far
	done    bool
	unended bool // the last line has no line break
}

// next reads a block into buffer, which it may replace with a larger one.
func (c *cutter) next(buffer []byte) (block, error) {
	buffer = append(buffer[:0], c.carry...)
	cut := 0
	for size := max(smallBuffer, cap(buffer)); cut == 0 && !c.done; size = max(blockBytes, 2*size) {
		if len(buffer) > MaxLineBytes {
			if cut = bytes.LastIndexByte(buffer, c.newline) + 1; cut == 0 {
				return block{}, c.longLine()
			}
			break // a stray quote, and not a cell of many lines, hid the ends of rows
		}
		var err error
		if buffer, err = c.fill(buffer, min(size, MaxLineBytes+1)); err != nil {
			return block{}, err
		}
		if len(buffer) >= blockBytes {
			cut = c.lastRowEnd(buffer)
		}
	}
	if c.done {
		cut = len(buffer)
		c.unended = cut > 0 && buffer[cut-1] != c.newline
	}
	c.carry = append(c.carry[:0], buffer[cut:]...)
	b := block{buffer: buffer, text: unsafe.String(unsafe.SliceData(buffer), cut), line: c.lines + 1}
	if c.lines += bytes.Count(buffer[:cut], []byte{c.newline}); c.lines > MaxLines {
		return block{}, &fault.Error{File: c.path, Cause: fmt.Sprintf("the file is past the limit of %d lines", MaxLines), Remedy: "use fewer rows"}
	}
	return b, nil
}

// fill reads until buffer holds size bytes or the stream ends.
func (c *cutter) fill(buffer []byte, size int) ([]byte, error) {
	if size > len(buffer) {
		buffer = slices.Grow(buffer, size-len(buffer))
		n, err := io.ReadFull(c.source, buffer[len(buffer):size])
		buffer = buffer[:len(buffer)+n]
		if c.done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !c.done {
			return nil, err
		}
	}
	if c.lines == 0 {
		c.newline = '\n'
		if bytes.Count(buffer, []byte{'\r'}) > 0 && bytes.IndexByte(bytes.TrimRight(buffer, "\n"), '\n') < 0 {
			c.newline = '\r'
		}
	}
	return buffer, nil
}

// lastRowEnd gives the place after the last line break outside quotes, or 0.
func (c *cutter) lastRowEnd(text []byte) int {
	quote := []byte{'"'}
	quotes := bytes.Count(text, quote)
	for {
		end := bytes.LastIndexByte(text, c.newline)
		if quotes -= bytes.Count(text[end+1:], quote); end < 0 || quotes%2 == 0 {
			return end + 1
		}
		text = text[:end]
	}
}

func (c *cutter) longLine() error {
	return &fault.Error{
		File: c.path, Line: c.lines + 1,
		Cause:  fmt.Sprintf("the line is past the limit of %d MiB", MaxLineBytes>>20),
		Remedy: "check that this is a CSV file, with one row on each line",
	}
}
