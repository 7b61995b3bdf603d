package main

import (
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/tickshark/tickshark/cmd/internal/evidence"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/picture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// exhibits is what diff gathers beside its verdict, for passing on.
type exhibits struct {
	path  string // of -w
	notes evidence.Notes
	album picture.Album
}

// check fails now on whatever would stop the evidence from being written later.
func (e *exhibits) check(j *job.Job, chosen format) error {
	switch {
	case e.path == "":
		return nil
	case chosen == formatTUI:
		return errors.New("-w cannot be used with --format tui")
	case e.path == outfile.Stdout:
		return errors.New("-w needs a file, since the verdict goes to stdout")
	case strings.EqualFold(filepath.Ext(e.path), ".pcap"):
		return errors.New("-w writes pcapng, since pcap has no interfaces or comments; end the name in .pcapng")
	case len(j.Captures) == 0:
		return errors.New("-w merges packets, and logs have none; give the captures too")
	}
	return outfile.Check(e.path, j.Paths()...)
}

func (e *exhibits) observer(chosen format) (observer analyze.Observer) {
	if e.path != "" {
		observer.Alert = e.notes.Alert
	}
	if chosen == formatHTML {
		observer.Message = e.album.Add
	}
	return observer
}

func (e *exhibits) write(j *job.Job, result *desync.Result, summaries []analyze.Summary) error {
	if e.path == "" {
		return nil
	}
	return outfile.Write(e.path, j.Paths(), func(w io.Writer) error { return e.notes.Write(w, j, result, summaries) })
}
