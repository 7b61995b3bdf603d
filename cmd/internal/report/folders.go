package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tickshark/tickshark/cmd/internal/soak"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

// maxFoldersInGroup bounds the folders that the text names again under their desync's kind.
const maxFoldersInGroup = 5

// Folders writes a report on many folders, as they come.
type Folders interface {
	Add(*soak.Folder) error
	// End completes the report.
	End(*soak.Tally) error
}

// folderSummary is the verdict on a folder in one printable line.
func folderSummary(f *soak.Folder) string {
	if f.Err != nil {
		return dissect.Printable(strings.Join(strings.Fields(f.Err.Error()), " "))
	}
	return shortener(fileNames(f.Result, f.Summaries)).Replace(dissect.Printable(f.Result.Summary))
}

// FoldersText writes a line for each folder, and then the desyncs by kind.
func FoldersText(w io.Writer, palette Palette) Folders { return &foldersText{w: w, palette: palette} }

type foldersText struct {
	w       io.Writer
	palette Palette
	last    *soak.Folder
}

func (t *foldersText) Add(f *soak.Folder) error {
	t.last = f
	verdict := t.palette.paint(verdictTint(f.Verdict()), fmt.Sprintf("%-*s", len(desync.Inconclusive), f.Verdict()))
	_, err := fmt.Fprintf(t.w, "%s  %s  %s\n", verdict, dissect.Printable(f.Name), folderSummary(f))
	return err
}

func (t *foldersText) End(tally *soak.Tally) error {
	if tally.Folders == 1 && t.last.Err != nil {
		return nil
	}
	if _, err := fmt.Fprintln(t.w); err != nil {
		return err
	}
	if tally.Folders == 1 { // there is nothing to group, and room for all
		return DiffText(t.w, t.palette, t.last.Result, t.last.Summaries)
	}
	p := &page{Palette: t.palette}
	for i, g := range tally.Groups() {
		if i == 0 {
			p.heading("Desyncs, by cause and first field")
		}
		p.group(g)
	}
	var counts []string
	for _, verdict := range []desync.Verdict{desync.Desync, soak.Failed, desync.Inconclusive, desync.Agree} {
		if n := tally.Verdicts[verdict]; n > 0 {
			counts = append(counts, grouped(n)+" "+string(verdict))
		}
	}
	p.gap()
	p.line(p.paint(verdictTint(tally.Verdict()), dissect.Counted(tally.Folders, "folder")+": "+strings.Join(counts, ", ")))
	return p.writeTo(t.w)
}

func (p *page) group(g *soak.Group) {
	p.paragraph(dissect.Counted(len(g.Folders), "folder") + ": " + kindText(g.Kind))
	var facts []string
	if len(g.Blames) > 0 {
		facts = append(facts, "blame: "+strings.Join(mapped(g.Blames, func(b desync.Blame) string { return string(b) }), ", "))
	}
	switch {
	case !g.HasTicks:
	case g.FirstTick == g.LastTick:
		facts = append(facts, fmt.Sprintf("at tick %d", g.FirstTick))
	default:
		facts = append(facts, fmt.Sprintf("at ticks %d to %d, earliest in %s", g.FirstTick, g.LastTick, dissect.Printable(g.Earliest)))
	}
	if len(facts) > 0 {
		p.hang("    ", strings.Join(facts, "; "))
	}
	folders, more := firstOf(g.Folders, maxFoldersInGroup)
	names := mapped(folders, dissect.Printable)
	if more > 0 {
		names = append(names, unbroken("and "+grouped(more)+" more"))
	}
	p.hang("    ", strings.Join(names, ", "))
}

func kindText(kind soak.Kind) string {
	if kind.Field == "" {
		return string(kind.Cause)
	}
	return string(kind.Cause) + ", first in " + kind.Field
}

// FoldersJSON writes an object on a line for each folder.
func FoldersJSON(w io.Writer) Folders { return foldersJSON{w} }

type foldersJSON struct{ w io.Writer }

func (j foldersJSON) Add(f *soak.Folder) error {
	object := struct {
		Folder rawText `json:"folder"`
		diffJSON
		Warnings []rawText `json:"warnings"`
		Error    rawText   `json:"error,omitempty"`
	}{Folder: rawText(f.Name), Warnings: mapped(f.Warnings, func(text string) rawText { return rawText(text) })}
	if f.Err != nil {
		object.diffJSON = newDiffJSON(&desync.Result{Verdict: soak.Failed, Summary: folderSummary(f)}, nil)
		object.Error = rawText(f.Err.Error())
	} else {
		object.diffJSON = newDiffJSON(f.Result, f.Summaries)
	}
	return writeJSON(j.w, object)
}

func (foldersJSON) End(*soak.Tally) error { return nil }
