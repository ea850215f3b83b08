package highs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/ebitengine/purego"
)

// pathVariable names the environment variable that gives the library's file.
const pathVariable = "ROBUSTMDP_HIGHS"

// oldestMinor is the oldest HiGHS 1.x that the binding has been run against.
const oldestMinor = 10

// ErrUnavailable is wrapped by the error for a missing or wrong library.
var ErrUnavailable = errors.New("cannot load the HiGHS library")

const remedy = "To get it, run `make highs build` in the source folder and use bin/robustmdp,\n" +
	"or run `conda install -c conda-forge highs` and keep that environment active,\n" +
	"or set " + pathVariable + " to the library's file. Only the milp method needs it"

// A library holds the functions of highs_c_api.h that we call.
type library struct {
	create    func() uintptr
	destroy   func(h uintptr)
	sizeofInt func(h uintptr) int32
	major     func() int32
	minor     func() int32
	setOption func(h uintptr, name, value string) int32 // parses a value of any type
	passMip   func(h uintptr, columns, rows, entries, format, sense int32, offset float64,
		cost, lower, upper, rowLower, rowUpper []float64, first, row []int32, value []float64, integer []int32) int32
	setSolution   func(h uintptr, x, rowValues, duals, rowDuals []float64) int32
	setCallback   func(h, callback, data uintptr) int32
	startCallback func(h uintptr, kind int32) int32
	callbackItem  func(out uintptr, name string) *float64
	run           func(h uintptr) int32
	modelStatus   func(h uintptr) int32
	intInfo       func(h uintptr, name string, value *int32) int32
	doubleInfo    func(h uintptr, name string, value *float64) int32
	getSolution   func(h uintptr, x, duals, rowValues, rowDuals []float64) int32

	callback uintptr // made once, as a callback is never freed
}

var load = sync.OnceValues(func() (*library, error) { return first(candidates()) })

// Available reports why HiGHS cannot be used, or nil if it can.
func Available() error {
	_, err := load()
	return err
}

// candidates lists the places to look, in order. None depends on the working
// directory, where a stranger's download may lie, unless the user names it.
func candidates() []string {
	if path := os.Getenv(pathVariable); path != "" {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		return []string{path}
	}
	var prefixes []string
	if conda := os.Getenv("CONDA_PREFIX"); filepath.IsAbs(conda) {
		prefixes = append(prefixes, conda)
	}
	if executable, err := os.Executable(); err == nil {
		above := filepath.Dir(filepath.Dir(executable))
		prefixes = append(prefixes, above, filepath.Join(above, ".deps")) // .deps is where `make highs` installs
	}
	file, system := "lib/libhighs.so.1", []string{"libhighs.so.1"}
	switch runtime.GOOS {
	case "darwin": // given a bare name, its dlopen tries the working directory
		file, system, prefixes = "lib/libhighs.1.dylib", nil, append(prefixes, "/opt/homebrew", "/usr/local")
	case "windows":
		file, system = "Library/bin/highs.dll", []string{"highs.dll"}
	}
	var paths []string
	for _, prefix := range prefixes {
		paths = append(paths, filepath.Join(prefix, file))
	}
	return append(paths, system...)
}

// first gives the first usable library, or says what is wrong with each.
func first(paths []string) (*library, error) {
	var tried strings.Builder
	for _, path := range paths {
		lib, err := bind(path)
		if err == nil {
			return lib, nil
		}
		fmt.Fprintf(&tried, "  %s: %s\n", path, strings.TrimPrefix(err.Error(), path+": "))
	}
	return nil, fmt.Errorf("%w; tried:\n%s%s", ErrUnavailable, &tried, remedy)
}

func bind(path string) (*library, error) {
	handle, err := open(path)
	if err != nil {
		return nil, err
	}
	lib := new(library)
	for _, f := range []struct {
		name     string
		function any
	}{
		{"create", &lib.create}, {"destroy", &lib.destroy}, {"getSizeofHighsInt", &lib.sizeofInt},
		{"versionMajor", &lib.major}, {"versionMinor", &lib.minor}, {"setStringOptionValue", &lib.setOption},
		{"passMip", &lib.passMip}, {"setSolution", &lib.setSolution}, {"setCallback", &lib.setCallback},
		{"startCallback", &lib.startCallback}, {"getCallbackDataOutItem", &lib.callbackItem}, {"run", &lib.run},
		{"getModelStatus", &lib.modelStatus}, {"getIntInfoValue", &lib.intInfo},
		{"getDoubleInfoValue", &lib.doubleInfo}, {"getSolution", &lib.getSolution},
	} {
		address, err := symbol(handle, "Highs_"+f.name)
		if err != nil {
			return nil, fmt.Errorf("it is not HiGHS 1.%d or later: it has no Highs_%s", oldestMinor, f.name)
		}
		purego.RegisterFunc(f.function, address)
	}
	if major, minor := lib.major(), lib.minor(); major != 1 || minor < oldestMinor {
		return nil, fmt.Errorf("it is HiGHS %d.%d; we need 1.%d or a later 1.x", major, minor, oldestMinor)
	}
	if err := lib.checkIntSize(); err != nil {
		return nil, err
	}
	lib.callback = newCallback(lib)
	return lib, nil
}

func (lib *library) checkIntSize() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	h := lib.create()
	defer lib.destroy(h)
	if size := lib.sizeofInt(h); size != 4 {
		return fmt.Errorf("it was built with %d-bit integers; we need the usual 32-bit build", 8*size)
	}
	return nil
}
