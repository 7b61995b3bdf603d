package report

import (
	"io"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/infer"
)

// Layout writes what was inferred from the captures and saved at path, and what to run next.
func Layout(w io.Writer, palette Palette, l *infer.Layout, path string, captures []string) error {
	p := &page{Palette: palette}
	flows := slices.Compact(slices.Sorted(slices.Values(mapped(l.Flows, flowEnds))))
	where := flows[0]
	if len(flows) > 1 {
		where = dissect.Counted(len(flows), "flow") + " such as " + flowEnds(l.Flows[0])
	}
	p.hang("", "Wrote "+dissect.Printable(path)+", from "+dissect.Counted(l.Messages, "message")+" of "+where+".")
	p.list("Found", l.Found)
	p.list("Could not tell", l.Doubts)
	p.heading("Next")
	if l.HasRoles() {
		p.line("  " + CommandLine(slices.Concat([]string{"diff", "--describe", path}, captures)...))
	}
	p.line("  " + CommandLine(slices.Concat([]string{"replay", "--describe", path}, captures)...))
	return p.writeTo(w)
}

// CommandLine returns a tickshark command that can be pasted into a shell.
func CommandLine(args ...string) string {
	return "tickshark " + strings.Join(mapped(args, func(arg string) string {
		arg = dissect.Printable(arg)
		if strings.ContainsAny(arg, " !\"#$&'()*;<>?[\\]`{|}~") {
			return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		return arg
	}), " ")
}
