package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tickshark/tickshark/dissect"
)

// shortNames drops the folders that all the paths share. The names it returns
// are safe for a terminal.
func shortNames(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	shared := paths[0]
	for _, path := range paths {
		for !strings.HasPrefix(path, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	folders := strings.LastIndexAny(shared, `/\`) + 1
	if shared[:folders] == "/dev/fd/" { // a shell's pipe, whose bare number would read as a value
		folders = 0
	}
	return mapped(paths, func(path string) string { return dissect.Printable(path[folders:]) })
}

// shortener replaces the paths in a text by their short names.
func shortener(paths []string) *strings.Replacer {
	var pairs [][]string
	for i, short := range shortNames(paths) {
		pairs = append(pairs, []string{dissect.Printable(paths[i]), short})
	}
	slices.SortFunc(pairs, func(a, b []string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	return strings.NewReplacer(slices.Concat(pairs...)...)
}

// sourceLabels gives each path a short name, all padded to one width. It
// returns nil for a single path, which needs none.
func sourceLabels(paths []string) map[string]string {
	if len(paths) < 2 {
		return nil
	}
	names := shortNames(paths)
	width := slices.Max(mapped(names, ansi.StringWidth))
	labels := map[string]string{}
	for i, name := range names {
		labels[paths[i]] = name + strings.Repeat(" ", width+1-ansi.StringWidth(name))
	}
	return labels
}
