package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/console"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/picture"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/filter"
)

const (
	pngFile = ".png"
	gifFile = ".gif"
)

// pictureFlags are the flags of the exports that draw.
type pictureFlags struct {
	analysisFlags
	output    string
	force     forceFlag
	filter    filterFlag
	signature picture.Signature
}

func (f *pictureFlags) register(cmd *cobra.Command, outputHelp string) {
	cmd.Flags().StringVarP(&f.output, "output", "o", "", outputHelp)
	f.signature = picture.Signature("tickshark export " + cmd.Name())
	f.force.register(cmd)
	f.filter.register(cmd)
	f.analysisFlags.register(cmd)
}

// fileType returns which of the types the output's name asks for.
func (f *pictureFlags) fileType(cmd *cobra.Command, types ...string) (string, error) {
	extension := strings.ToLower(filepath.Ext(f.output))
	switch {
	case f.output == outfile.Stdout && console.IsTerminal(os.Stdout):
		return "", errors.New("a picture would garble the terminal; give -o a file, or pipe it")
	case f.output == outfile.Stdout:
		return pngFile, nil
	case !slices.Contains(types, extension):
		return "", usageError(cmd, fmt.Errorf("%s needs -o with a name that ends in %s", cmd.Name(), strings.Join(types, " or ")))
	}
	return extension, nil
}

// gather runs the job, and hands over the messages that pass the filter.
func (f *pictureFlags) gather(ctx context.Context, j *job.Job, add func(*dissect.Message)) (*desync.Result, error) {
	if err := f.file(j).Check(); err != nil {
		return nil, err
	}
	wanted, err := f.filter.compile(j)
	if err != nil {
		return nil, err
	}
	result, _, err := compare(ctx, j, analyze.Observer{Message: func(m *dissect.Message) {
		if wanted.Match(filter.Subject{Place: m.Place, Message: m}) {
			add(m)
		}
	}})
	return result, err
}

func (f *pictureFlags) nothingToDraw(what string, files []string) error {
	if f.filter != "" {
		what += " that passes the filter"
	}
	return fmt.Errorf("there is no %s in %s; 'tickshark check' lists what a capture holds", what, strings.Join(files, ", "))
}

func (f *pictureFlags) file(j *job.Job) outfile.Output {
	end := f.signature.PNGEnd()
	if strings.EqualFold(filepath.Ext(f.output), gifFile) {
		end = f.signature.GIFEnd()
	}
	return outfile.Output{Path: f.output, Inputs: j.Paths(), Force: bool(f.force), IsOwn: outfile.EndsWith(end)}
}

func (f *pictureFlags) writePNG(ctx context.Context, j *job.Job, still image.Image) error {
	return writeOutput(ctx, f.file(j), func(w io.Writer) error { return f.signature.WritePNG(w, still) })
}

type boardsFlags struct {
	pictureFlags
	frame int
}

func newExportBoardsCommand() *cobra.Command {
	var f boardsFlags
	cmd := &cobra.Command{
		Use:   "boards FILE... -o PATH",
		Short: "Draw the game's boards as a PNG, or an animated GIF",
		Long: `Boards draws every board that the captures show. Given a capture from each peer,
it puts their versions of a board side by side and marks the cells that differ.

A PNG shows the first difference, or the end if there is none. A GIF plays the
whole capture.`,
		Example: `  tickshark export boards match.pcap -o match.gif
  tickshark export boards a.pcap b.pcap -o difference.png
  tickshark export boards a.pcap --frame 900 -o earlier.png`,
		Args: needs("a capture", 0),
		RunE: func(cmd *cobra.Command, files []string) error {
			fileType, err := f.fileType(cmd, pngFile, gifFile)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("frame") && (f.frame < 1 || fileType == gifFile) {
				return usageError(cmd, errors.New("--frame takes a frame's number, from 1, and is only for a PNG"))
			}
			return f.export(cmd.Context(), files, fileType)
		},
	}
	cmd.Flags().IntVar(&f.frame, "frame", 0, "draw the boards as they stand at this `number` of the first capture")
	f.register(cmd, "the `file` to write: NAME.png, NAME.gif, or - for a PNG on stdout")
	return cmd
}

func (f *boardsFlags) export(ctx context.Context, files []string, fileType string) error {
	j, err := f.open(files)
	if err != nil {
		return err
	}
	defer j.Close()
	j.Options.KeepSamples = analyze.AllSamples // the comparison tells matches apart, and aligns the clocks
	var album picture.Album
	result, err := f.gather(ctx, j, album.Add)
	if err != nil {
		return err
	}
	boards := album.Boards(result, report.Shortener(result))
	if boards.IsEmpty() {
		return f.nothingToDraw("board", files)
	}
	for _, note := range boards.Omissions() {
		stderr.Warn(note + "; choose among them with -Y")
	}
	if fileType == gifFile {
		animation, changes := boards.Animation()
		if frames := len(animation.Image); frames < changes {
			stderr.Warn(fmt.Sprintf("the animation shows %d of %d changes; choose a shorter part with -Y", frames, changes))
		}
		return writeOutput(ctx, f.file(j), func(w io.Writer) error { return f.signature.WriteGIF(w, animation) })
	}
	moment, err := f.moment(boards, j.Captures[0].Name)
	if err != nil {
		return err
	}
	return f.writePNG(ctx, j, boards.Still(moment))
}

func (f *boardsFlags) moment(boards *picture.Boards, file string) (capture.Time, error) {
	if f.frame == 0 {
		return boards.Telling(), nil
	}
	moment, found := boards.AtFrame(file, f.frame)
	if !found {
		return 0, fmt.Errorf("%s shows no board up to frame %d", file, f.frame)
	}
	return moment, nil
}

func newExportTerrainCommand() *cobra.Command {
	var f pictureFlags
	cmd := &cobra.Command{
		Use:     "terrain FILE... -o PATH",
		Short:   "Draw planar models as shaded relief, with their types and scales",
		Example: `  tickshark export terrain world.pcap -o world.png`,
		Args:    needs("a capture, or its rotated pieces", 0),
		RunE: func(cmd *cobra.Command, files []string) error {
			if _, err := f.fileType(cmd, pngFile); err != nil {
				return err
			}
			j, err := f.openOne(files)
			if err != nil {
				return err
			}
			defer j.Close()
			var terrains picture.Terrains
			if _, err := f.gather(cmd.Context(), j, terrains.Add); err != nil {
				return err
			}
			if terrains.IsEmpty() {
				return f.nothingToDraw("terrain", files)
			}
			if terrains.LeftOut > 0 {
				stderr.Warn(fmt.Sprintf("%d more models do not fit in the picture; choose among them with -Y", terrains.LeftOut))
			}
			return f.writePNG(cmd.Context(), j, terrains.Still())
		},
	}
	f.register(cmd, "the `file` to write: NAME.png, or - for stdout")
	return cmd
}
