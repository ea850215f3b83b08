package safefile

import (
	"io"
	"os"

	"github.com/natefinch/atomic"
)

func replace(path string, write func(io.Writer) error) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(write(w)) }()
	return atomic.WriteFile(path, r)
}

func openStream(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }
