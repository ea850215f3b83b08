//go:build !windows

package safefile

import (
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

func replace(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // the write's own error is the one to report
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// openStream writes to a descriptor through a copy of it, which shares its position.
func openStream(path string) (*os.File, error) {
	number := descriptor(resolve(path))
	if number < 0 {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	copied, err := syscall.Dup(number)
	return os.NewFile(uintptr(copied), path), err
}
