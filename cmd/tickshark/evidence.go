package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/evidence"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/picture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// exhibits is what diff gathers beside its verdict, for passing on.
type exhibits struct {
	path       string // of -w
	allPackets bool
	force      forceFlag
	notes      *evidence.Notes // nil without -w
	album      picture.Album
}

func (e *exhibits) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&e.path, "write", "w", "", "also merge the matches' packets into a pcapng `file` for Wireshark")
	cmd.Flags().BoolVar(&e.allPackets, "all-packets", false, "with -w, keep the packets of no match too")
	e.force.register(cmd)
}

func (e *exhibits) output(j *job.Job) outfile.Output {
	return outfile.Output{Path: e.path, Inputs: j.Paths(), Force: bool(e.force), IsPrivate: true, IsOwn: evidence.IsEvidence}
}

// check is prepare for finished files.
func (e *exhibits) check(j *job.Job, chosen format) error {
	switch {
	case e.path == "":
	case chosen == formatTUI:
		return errors.New("-w can be used with --format tui only under --follow")
	case len(j.Captures) == 0:
		return errNoPackets
	}
	return e.prepare(j)
}

var errNoPackets = errors.New("-w merges packets, and logs have none; give the captures too")

// prepare fails now on whatever would stop the evidence from being written later.
func (e *exhibits) prepare(j *job.Job) error {
	switch {
	case e.path == "" && e.allPackets:
		return errors.New("--all-packets says what -w keeps, so it needs -w FILE")
	case e.path == "":
		return nil
	case e.path == outfile.Stdout:
		return errors.New("-w needs a file, since the verdict goes to stdout")
	case strings.EqualFold(filepath.Ext(e.path), ".pcap"):
		return errors.New("-w writes pcapng, since pcap has no interfaces or comments; end the name in .pcapng")
	}
	e.notes = evidence.New(j, e.allPackets)
	return e.output(j).Check()
}

func (e *exhibits) observer(chosen format) (observer analyze.Observer) {
	if e.notes != nil {
		observer = e.notes.Observer()
	}
	if chosen == formatHTML {
		observer = observer.And(analyze.Observer{Message: e.album.Add})
	}
	return observer
}

func (e *exhibits) write(ctx context.Context, j *job.Job, result *desync.Result, summaries []analyze.Summary) error {
	if e.notes == nil {
		return nil
	}
	if len(j.Captures) == 0 { // which --follow could not know
		j.Warn(errNoPackets.Error())
		return nil
	}
	return writeOutput(ctx, e.output(j), func(w io.Writer) error { return e.notes.Write(w, result, summaries) })
}
