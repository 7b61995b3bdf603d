package report

import (
	"fmt"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// inFiles puts each frame of a rotated capture under the file that holds it.
func inFiles(result *desync.Result, summaries []analyze.Summary) *desync.Result {
	pieces := map[string]capture.Pieces{}
	for _, s := range summaries {
		if s.Pieces != nil {
			pieces[s.Source] = s.Pieces
		}
	}
	return desync.NewRotations(pieces).Result(result)
}

// fileNames lists the sources, each rotated capture by all its files.
func fileNames(result *desync.Result, summaries []analyze.Summary) (names []string) {
	for _, s := range result.Sources {
		summary, _ := summaryOf(summaries, s.Name)
		names = append(names, summary.Pieces.Names(s.Name)...)
	}
	return names
}

func packetsIn(s *analyze.Summary) string {
	if s.Pieces == nil {
		return dissect.Counted(s.Packets, "packet")
	}
	return fmt.Sprintf("%s, rotated into %s", dissect.Counted(s.Packets, "packet"), strings.Join(shortNames(s.Pieces.Names(s.Source)), ", "))
}
