package tui

import (
	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

func (s *scene) piecesOf(source string) capture.Pieces { return s.config.Analysis.Pieces[source] }

// inFile returns the file that holds a source's frame, and its number there.
func (s *scene) inFile(source string, frame int) (string, int) {
	return s.piecesOf(source).Locate(source, frame)
}

// cite names a frame, with its file if the source is a rotated capture.
func (s *scene) cite(source string, frame int) string {
	return dissect.Printable(s.piecesOf(source).Cite(frame))
}

func (s *scene) hasSeveralFiles() bool {
	return len(s.History.Sources) > 1 || len(s.config.Analysis.Pieces) > 0
}

func (s *scene) isPiece(file string) bool {
	for _, pieces := range s.config.Analysis.Pieces {
		for _, piece := range pieces {
			if dissect.Printable(piece.Name) == file {
				return true
			}
		}
	}
	return false
}
