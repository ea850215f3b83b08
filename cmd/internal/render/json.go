package render

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io"

	"robustmdp/cmd/internal/view"
	"robustmdp/internal/nulljson"
)

// WriteJSON writes an object, with "version" as its first member and a line for each item of its list.
// w must keep its first error, as only the last write is checked.
func WriteJSON(w io.Writer, object view.Object, version string) error {
	if err := writeObject(w, object, version); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w)
	return err
}

func writeObject(w io.Writer, object view.Object, version string) error {
	fields, err := MarshalJSON(object.Fields, !object.Compact)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "{\n  \"version\": %q", version)
	if members := bytes.TrimSpace(fields[1:bytes.LastIndexByte(fields, '}')]); len(members) > 0 {
		fmt.Fprintf(w, ",\n  %s", members)
	}
	if object.ListKey != "" {
		fmt.Fprintf(w, ",\n  %q: [", object.ListKey)
		separator := "\n    "
		for item, err := range object.List {
			if _, _ = io.WriteString(w, separator); err == nil {
				err = writeItem(w, item, version)
			}
			if separator = ",\n    "; err != nil {
				return err
			}
		}
		fmt.Fprint(w, "\n  ]")
	}
	_, err = fmt.Fprint(w, "\n}")
	return err
}

func writeItem(w io.Writer, item any, version string) (err error) {
	var encoded []byte
	switch item := item.(type) {
	case view.Object:
		return writeObject(w, item, version)
	case json.Marshaler: // a direct call skips a second scan of its output
		encoded, err = item.MarshalJSON()
	default:
		encoded, err = nulljson.Marshal(item)
	}
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

// MarshalJSON encodes a value and a newline, with no HTML escapes and with null for NaN.
func MarshalJSON(value any, indented bool) ([]byte, error) {
	options := []jsontext.Options{jsontext.EscapeForHTML(false)}
	if indented {
		options = append(options, jsontext.WithIndent("  "))
	}
	encoded, err := nulljson.Marshal(value, options...)
	return append(encoded, '\n'), err
}
