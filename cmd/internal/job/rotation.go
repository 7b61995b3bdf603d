package job

import (
	"slices"

	"github.com/tickshark/tickshark/capture"
)

// JoinPieces makes one capture of the files of each rotated one. It takes the
// place of whichever of them was added first.
func (j *Job) JoinPieces() error {
	var files []capture.File
	for _, c := range j.Captures {
		if c.Reopen != nil && c.Pieces == nil {
			files = append(files, capture.File{Name: c.Name, Open: c.Reopen})
		}
	}
	for _, r := range capture.FindRotations(files) {
		source, err := r.Open()
		if err != nil {
			return err
		}
		j.closers = append(j.closers, source)
		whole := Capture{Name: r.Pieces[0].Name, Source: source, Reopen: r.Open, Pieces: r.Pieces}
		names := whole.Files()
		isPiece := func(c Capture) bool { return slices.Contains(names, c.Name) }
		at := slices.IndexFunc(j.Captures, isPiece)
		j.Captures = slices.Insert(slices.DeleteFunc(j.Captures, isPiece), at, whole)
		if j.Options.Pieces == nil {
			j.Options.Pieces = map[string]capture.Pieces{}
		}
		j.Options.Pieces[whole.Name] = r.Pieces
	}
	j.Options.Sources = len(j.Captures)
	return nil
}

// Files lists the capture's one file, or its pieces.
func (c Capture) Files() []string { return c.Pieces.Names(c.Name) }
