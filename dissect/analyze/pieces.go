package analyze

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

var citedFrame = regexp.MustCompile(`\bframe (\d+)`)

// citeFiles renumbers the frames that an alert's text cites, for the files that
// hold them. Protocols count frames through all the pieces of a rotated capture,
// and write "frame 7", or "frame 7 of NAME" for another capture's.
func (a *Analysis) citeFiles(alert *dissect.Alert) {
	var text strings.Builder
	for rest := alert.Text; ; {
		at := citedFrame.FindStringSubmatchIndex(rest)
		if at == nil {
			alert.Text = text.String() + rest
			return
		}
		frame, _ := strconv.Atoi(rest[at[2]:at[3]])
		text.WriteString(rest[:at[0]])
		rest = rest[at[1]:]
		source := alert.Flow.Source
		if other, isOther := strings.CutPrefix(rest, " of "); isOther {
			source = a.rotatedAtStartOf(other)
			if source != "" {
				rest = other[len(dissect.Printable(source)):]
			}
		}
		file, frame := a.options.Pieces[source].Locate(source, frame)
		fmt.Fprintf(&text, "frame %d", frame)
		if own, _ := alert.InFile(); file != "" && file != own {
			text.WriteString(" of " + dissect.Printable(file))
		}
	}
}

func (a *Analysis) rotatedAtStartOf(text string) (longest string) {
	for name := range a.options.Pieces {
		if strings.HasPrefix(text, dissect.Printable(name)) && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}
