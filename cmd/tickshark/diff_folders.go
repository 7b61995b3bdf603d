package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/evidence"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/cmd/internal/soak"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

// coverageFlag is the value of --min-coverage.
type coverageFlag struct {
	share
	isGiven bool
}

func (f *coverageFlag) register(cmd *cobra.Command) {
	f.share = 0.9
	cmd.Flags().Var(f, "min-coverage", "the `share` of its ticks on which a folder must agree")
	cmd.Flags().Lookup("min-coverage").DefValue = "90%"
}

func (f *coverageFlag) Set(text string) error {
	f.isGiven = true
	return f.share.Set(text)
}

// least is the coverage to require. Files are held to it only on request.
func (f *coverageFlag) least(isFolder bool) float64 {
	if !isFolder && !f.isGiven {
		return 0
	}
	return float64(f.share)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// takesFolders reports whether each argument is a match, and not a source of one.
func (f *diffFlags) takesFolders(args []string) bool {
	return !f.logs.snapshot && slices.ContainsFunc(args, isFolder)
}

// isSoak reports whether the report is one of those that list folders.
func (f *diffFlags) isSoak(args []string) bool {
	isInDepth := f.format.chosen == formatHTML || f.format.chosen == formatTUI || f.exhibits.path != ""
	return f.format.chosen == formatJUnit || f.takesFolders(args) && (len(args) > 1 || !isInDepth)
}

// openSources adds files, or those of the one folder that is given.
func (f *diffFlags) openSources(j *job.Job, args []string) error {
	if !f.takesFolders(args) {
		return f.openPeers(j, args)
	}
	sources, err := soak.Sources(args[0])
	if err != nil {
		return err
	}
	var paths []string
	for _, source := range sources {
		if reason := f.whyNoSource(j, source); reason != "" {
			j.Warn(source.Path + " is passed over: " + reason)
		} else {
			paths = append(paths, source.Path)
		}
	}
	if len(paths) == 0 {
		return fmt.Errorf("%s holds no file with the ending of a capture or a log; for folders within it, give %s/*", args[0], strings.TrimRight(args[0], "/"))
	}
	return f.openPeers(j, paths)
}

func (f *diffFlags) whyNoSource(j *job.Job, source soak.Source) string {
	if source.IsDoubtful {
		trial := j.Fresh(func(string) {})
		defer trial.Close()
		if errors.Is(f.openPeers(trial, []string{source.Path}), ticklog.ErrNotLog) {
			return "it is no log"
		}
	}
	if info, err := os.Stat(source.Path); err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(source.Path); err == nil {
			defer file.Close()
			if evidence.IsEvidence(io.NewSectionReader(file, 0, info.Size())) {
				return "it is evidence that diff wrote, and no peer's capture"
			}
		}
	}
	return ""
}

// soak compares each folder by itself, or files as if they were one folder.
// The job has the options, and no inputs.
func (f *diffFlags) soak(ctx context.Context, j *job.Job, args []string) error {
	if f.format.chosen == formatHTML || f.format.chosen == formatTUI {
		return fmt.Errorf("--format %s shows one match; give it one folder", f.format.chosen)
	}
	if f.exhibits.path != "" || f.exhibits.allPackets {
		return errors.New("-w writes the evidence of one match; give it one folder, and no --format junit")
	}
	names, compare := []string{strings.Join(args, " ")}, func(folder *soak.Folder) error { return f.compareFolder(ctx, j, folder, args) }
	if f.takesFolders(args) {
		names = withoutStrays(args)
		if files := slices.DeleteFunc(slices.Clone(names), func(path string) bool { return !isFile(path) }); 2*len(files) >= len(names) {
			return fmt.Errorf("%s is a folder, and %s is none; give the files of one match, or a folder for each", args[slices.IndexFunc(args, isFolder)], files[0])
		}
		compare = func(folder *soak.Folder) error {
			if isFile(folder.Name) {
				return errors.New("it is a file among folders; move it into its match's folder")
			}
			return f.compareFolder(ctx, j, folder, []string{folder.Name})
		}
	}
	out := f.foldersReport(os.Stdout)
	var tally soak.Tally
	for folder := range soak.Compare(names, compare) {
		for _, warning := range folder.Warnings {
			stderr.Warn(warning)
		}
		tally.Add(folder)
		// After a closed pipe, the exit status still has to tell of every folder.
		if err := unlessPipeClosed(out.Add(folder)); err != nil {
			return err
		}
	}
	if err := unlessPipeClosed(out.End(&tally)); err != nil {
		return err
	}
	if tally.Verdict() == soak.Failed {
		return exitFailed
	}
	return exitFor(tally.Verdict())
}

// withoutStrays leaves out what else a pattern finds beside the folders, such
// as the last run's report.
func withoutStrays(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(path string) bool {
		info, err := os.Stat(path)
		isStray := err == nil && info.Mode().IsRegular() && !soak.IsSourceName(path)
		if isStray {
			stderr.Warn(path + " is passed over: it is no folder")
		}
		return isStray
	})
}

func (f *diffFlags) foldersReport(w io.Writer) report.Folders {
	switch f.format.chosen {
	case formatJSON:
		return report.FoldersJSON(w)
	case formatJUnit:
		return report.FoldersJUnit(w)
	default:
		return report.FoldersText(w, paletteOf(w))
	}
}

func (f *diffFlags) compareFolder(ctx context.Context, options *job.Job, folder *soak.Folder, args []string) error {
	j := options.Fresh(func(text string) { folder.Warnings = append(folder.Warnings, text) })
	defer j.Close()
	if err := f.openSources(j, args); err != nil {
		return err
	}
	outcome, err := j.Run(ctx, analyze.Observer{})
	if err != nil {
		return err
	}
	folder.Result = soak.RequireCoverage(outcome.Analysis.Result(), f.minCoverage.least(f.takesFolders(args)))
	folder.Summaries = outcome.Summaries
	return nil
}
