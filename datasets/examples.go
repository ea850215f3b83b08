// Package datasets holds the embedded examples, the tables that the papers
// print, and seeded generators of benchmark models.
package datasets

import (
	"embed"
	"io/fs"
	"slices"
)

// Examples holds the files of the embedded examples, under examples/.
//
//go:embed examples
var Examples embed.FS

// An Embedded is an example that any command takes by name.
type Embedded struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// List gives the examples, in the order in which to try them.
func List() []Embedded {
	return []Embedded{
		{"city", "when a city of 500,000 should distance or lock down: a trigger rule"},
		{"city-ages", "the same city in three age groups, from tables, with a school calendar"},
		{"city-weekly", "this week's alert level, from invented hospital counts: calibrate, then solve --from"},
		{"sir-uncertain", "when to confine, if nobody knows how fast the disease spreads"},
		{"sir", "the five-person epidemic of Carballo Lozano and Doncel"},
		{"seir", "three levels of restriction and a hospital limit, as compartments"},
		{"covid", "a reconstruction of Deb's lockdown table: 10 states, 10 outcomes"},
		{"table1", "Deb's Table 1, as printed"},
	}
}

// Caveat gives what anyone who uses an example must be told, or "".
func Caveat(name string) string {
	switch name {
	case "covid":
		return "covid is a reconstruction of a table that Deb (2021) did not publish, and is not data on COVID-19"
	case "city-weekly":
		return "the data of city-weekly is invented, and describes no real disease or place"
	case "city", "city-ages":
		return "the numbers in " + name + " are for illustration, and describe no real disease or place"
	}
	return ""
}

// Names gives the examples' names.
func Names() []string {
	var names []string
	for _, example := range List() {
		names = append(names, example.Name)
	}
	return names
}

// Files gives the paths in [Examples] of an example's spec and then of the
// tables that it names, if any. It is nil if there is no such example.
func Files(name string) []string {
	if !slices.Contains(Names(), name) {
		return nil
	}
	files, _ := fs.Glob(Examples, "examples/"+name+".*") // fails only for a bad pattern
	slices.Reverse(files)                                // .yaml before .csv
	return files
}
