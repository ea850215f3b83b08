package modelspec

import (
	"context"
	"io"

	"robustmdp/modelspec/internal/folder"
	"robustmdp/modelspec/internal/source"
	"robustmdp/modelspec/internal/table"
	"robustmdp/solver/mdp"
)

// WriteTable writes a model's transitions as an outcome table, with every digit
// that it takes to read the same numbers back. [WriteFolder] keeps the rest too.
func WriteTable(ctx context.Context, w io.Writer, m *mdp.Model) error { return table.Write(ctx, w, m) }

// WriteFolder writes an input as a folder, whole or not at all, so that [Load]
// gives it back: all but what its Epidemic adds. It replaces the files of an
// earlier model, but refuses to replace one of in.Files, or to leave a file
// behind that would be read as part of this model.
func WriteFolder(ctx context.Context, dir string, in *Input) error {
	return folder.Write(ctx, dir, (*source.Input)(in))
}
