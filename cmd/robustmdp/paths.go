package main

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"robustmdp/internal/safefile"
)

// ending is a path's extension in lower case, without its dot. What follows the
// dot in a name such as alpha-0.9 is none.
func ending(path string) string {
	text := strings.TrimPrefix(filepath.Ext(path), ".")
	if !strings.ContainsFunc(text, unicode.IsLetter) {
		return ""
	}
	return strings.ToLower(text)
}

// isStdout reports whether a path stands for standard output. To replace the
// file behind /dev/stdout would lose what a shell had already appended to it.
func isStdout(path string) bool {
	if path == "" || path == "-" {
		return true
	}
	named, err := os.Stat(path)
	open, openErr := os.Stdout.Stat()
	return err == nil && openErr == nil && named.Mode().IsRegular() && os.SameFile(named, open)
}

// namesFolder reports whether a path is a folder, or is new and looks like one.
func namesFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return !isStdout(path) && ending(path) == ""
}

// checkOutput refuses a flag's file if it cannot be written or is one of the inputs.
func checkOutput(flag, path string, inputs ...string) error {
	for _, input := range inputs {
		if path != "" && safefile.Same(path, input) {
			return usagef("%s %s would replace the input %s; choose another name", flag, path, input)
		}
	}
	if isStdout(path) {
		return nil
	}
	if err := safefile.Check(path); err != nil {
		return usagef("%s: %w; name a file in a folder that exists and that you may write to", flag, err)
	}
	return nil
}

// checkOutFolder refuses an --out folder that is missing or cannot be written.
func checkOutFolder(command, dir string) error {
	if dir == "" || dir == "-" {
		return usagef("%s needs --out DIR, the folder to write to", command)
	}
	if err := safefile.CheckFolder(dir); err != nil {
		return usagef("--out: %w; name a folder that you may write to", err)
	}
	return nil
}
