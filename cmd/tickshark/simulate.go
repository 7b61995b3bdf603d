package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tickshark/tickshark/cmd/internal/outfile"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/fixtures"
)

type simulateFlags struct {
	scenario          fixtures.Scenario
	folder            string
	isLive            bool
	force             forceFlag
	protocols         []string
	reading, encoding string
	cause             string
}

func newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate (-o DIR | --live)",
		Short: "Write the captures of a match with chosen faults, or play it on loopback",
		Long: `Simulate runs a lockstep match between two peers, north and south, with a lobby,
a board server and a terrain server, over a network whose faults you choose.

With -o it writes each peer's capture and log, and truth.json, which says what
was planted. The same flags always give the same files. With --live it plays in
real time over sockets on loopback, for sniff to watch.`,
		Example: `  tickshark simulate -o match --loss 5% --nat --desync altered
  tickshark diff match/north.pcap match/south.pcap

  tickshark simulate --live --desync altered &
  tickshark sniff -i lo

  tickshark simulate -o big --protocols lockstep --matches 50 --packets 2000000`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.complete(cmd.Flags().Changed); err != nil {
				return usageError(cmd, err)
			}
			return f.simulate(cmd.Context())
		},
	}
	flags, s, n := cmd.Flags(), &f.scenario, &f.scenario.Network
	flags.SortFlags = false
	flags.StringVarP(&f.folder, "output", "o", "", "write the files into this `folder`")
	flags.BoolVar(&f.isLive, "live", false, "play over sockets on loopback; -o then takes only the logs and the truth")
	f.force.register(cmd)
	flags.Uint64Var(&s.Seed, "seed", 1, "the `number` that all chance comes from")
	flags.DurationVar(&s.Duration, "duration", 20*time.Second, "how long the match lasts")
	flags.IntVar(&s.Packets, "packets", 0, "in place of --duration, the exact `number` of packets in each capture")
	flags.IntVar(&s.Matches, "matches", 1, "the `number` of lockstep matches played at once")
	flags.StringSliceVar(&f.protocols, "protocols", []string{"lockstep", "lobby", "board", "atlas"}, "a `list` of the protocols to simulate; lockstep always is")
	flags.StringVar(&f.reading, "reading", "interlaced", "the lockstep `rules`: interlaced or ping-pong")
	flags.StringVar(&f.encoding, "board-encoding", "rle", "the `format` of board frames: rle or raw")
	flags.IntVar(&s.TerrainPoints, "terrain-points", 48, "the `number` of points along a planar model's edge, up to 100")
	flags.StringVar(&f.cause, "desync", "none", "the `cause` to plant: altered, missing, contradicted, state or setup")
	flags.DurationVar(&s.Fault.At, "at", 0, "when the desync happens (default: a quarter of --duration)")
	flags.BoolVar(&s.Fault.Stall, "stall", false, "after an altered word, wait for ever for the right echo")
	flags.DurationVar(&n.Delay, "delay", 4*time.Millisecond, "the network's delay, one way")
	flags.DurationVar(&n.Jitter, "jitter", 2*time.Millisecond, "the most that a packet takes longer")
	flags.Var((*share)(&n.Loss), "loss", "packets lost, such as 5% or 0.05")
	flags.Var((*share)(&n.Duplication), "duplicate", "packets that arrive twice")
	flags.Var((*share)(&n.Reordering), "reorder", "packets held back for up to 40 ms")
	flags.Var((*share)(&n.Corruption), "corrupt", "lockstep packets that arrive with bad parity")
	flags.DurationVar(&n.ClockOffset, "clock-offset", 0, "how far south's capture clock is ahead of north's")
	flags.BoolVar(&n.NAT, "nat", false, "south sees north at another address")
	cmd.MarkFlagsMutuallyExclusive("packets", "duration")
	return cmd
}

// share is a flag that takes a percentage or a fraction.
type share float64

func (s *share) Type() string { return "share" }

func (s *share) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 64) }

func (s *share) Set(text string) error {
	number, isPercent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		value /= 100
	}
	if err != nil || !(value >= 0 && value <= 1) {
		return errors.New("want a percentage such as 5%, or a fraction such as 0.05")
	}
	*s = share(value)
	return nil
}

// complete turns the flags that are words into the scenario's fields.
func (f *simulateFlags) complete(isSet func(flag string) bool) error {
	s := &f.scenario
	hasTerrain := false
	for _, name := range f.protocols {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "lockstep":
		case "lobby":
			s.Lobby = true
		case "board":
			s.Boards = true
		case "atlas":
			hasTerrain = true
		default:
			return fmt.Errorf("cannot simulate %q; there are: lockstep, lobby, board, atlas", name)
		}
	}
	if !hasTerrain {
		s.TerrainPoints = 0
	}
	if cause := strings.ToLower(f.cause); cause != "none" {
		s.Fault.Cause = desync.Cause(cause)
	}
	if !isSet("at") {
		s.Fault.At = s.Duration / 4
	}
	s.PingPong, s.RawBoards = strings.EqualFold(f.reading, "ping-pong"), strings.EqualFold(f.encoding, "raw")
	switch {
	case f.folder == "" && !f.isLive:
		return errors.New("simulate needs -o DIR to write captures, or --live to play on loopback")
	case f.folder == outfile.Stdout:
		return errors.New("simulate writes several files, so -o needs a folder")
	case !s.PingPong && !strings.EqualFold(f.reading, "interlaced"):
		return fmt.Errorf("--reading %q: want interlaced or ping-pong", f.reading)
	case !s.RawBoards && !strings.EqualFold(f.encoding, "rle"):
		return fmt.Errorf("--board-encoding %q: want rle or raw", f.encoding)
	case isSet("at") && s.Fault.Cause == "":
		return errors.New("--at needs --desync")
	case f.isLive:
		return s.ValidateLive()
	}
	return s.Validate()
}

func (f *simulateFlags) simulate(ctx context.Context) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	files := simulationFiles{folder: f.folder, force: bool(f.force)}
	defer files.discard()
	isCapture := func(content *io.SectionReader) bool { return fixtures.IsSimulatedCapture(content) }
	isLog := func(content *io.SectionReader) bool { return fixtures.IsSimulatedLog(content) }
	var captures fixtures.Pair
	if !f.isLive {
		captures = fixtures.Pair{North: files.create("north.pcap", isCapture), South: files.create("south.pcap", isCapture)}
	}
	logs := fixtures.Pair{North: files.create("north.csv", isLog), South: files.create("south.csv", isLog)}
	truthFile := files.create("truth.json", outfile.StartsWith("{\n  \"first\": "))
	if f.isLive { // so that the logs can be followed
		files.each((*outfile.File).Publish)
	}
	if files.err != nil {
		return files.err
	}

	var truth fixtures.Truth
	var err error
	if f.isLive {
		stderr.Say(fmt.Sprintf("playing on loopback for %s; watch it with: tickshark sniff -i lo", f.scenario.Duration))
		truth, err = f.scenario.Play(ctx, logs)
	} else if truth, err = f.scenario.Write(ctx, captures, logs); errors.Is(err, context.Canceled) {
		stderr.Say("interrupted; the files hold the match so far")
		err = nil
	}
	if err != nil {
		return err
	}
	if truthFile != nil {
		if err := writeTruth(truthFile, truth); err != nil {
			return err
		}
	}
	files.each((*outfile.File).Close)
	if files.err != nil {
		return files.err
	}
	if truth.Cause != f.scenario.Fault.Cause && ctx.Err() == nil {
		return errors.New("the match ended before the desync could happen; make it longer, or the network kinder")
	}
	_, err = fmt.Print(f.outcome(truth, files.names))
	return err
}

// outcome says what was planted and written, and how to look at it.
func (f *simulateFlags) outcome(truth fixtures.Truth, written []string) string {
	text := "Planted " + describeTruth(truth) + ".\n"
	if len(written) > 0 {
		text += fmt.Sprintf("Wrote %s in %s.\n", strings.Join(written, ", "), f.folder)
		extension := ".pcap"
		if f.isLive || truth.Cause == desync.State {
			extension = ".csv"
		}
		text += "Next: " + report.CommandLine("diff", filepath.Join(f.folder, "north"+extension), filepath.Join(f.folder, "south"+extension)) + "\n"
	}
	return text
}

func describeTruth(t fixtures.Truth) string {
	word := fmt.Sprintf("a desync (%s) at tick %d: north (%s) sent 0x%04x", t.Cause, t.Tick, t.Player, t.Sent)
	switch t.Cause {
	case desync.Altered:
		return fmt.Sprintf("%s, and south took 0x%04x", word, t.Received)
	case desync.Missing:
		return word + ", which south never got"
	case desync.Contradicted:
		return fmt.Sprintf("%s, and also 0x%04x", word, t.Received)
	case desync.State:
		return fmt.Sprintf("a desync (state) at tick %d of the logs; the captures cannot show it", t.LogTick)
	case desync.Setup:
		return fmt.Sprintf("a desync (setup): north's seed is %d, and south's is %d", t.Sent, t.Received)
	}
	return "no desync"
}

// writeTruth uses the keys of diff's JSON where it has them.
func writeTruth(w io.Writer, t fixtures.Truth) error {
	first := map[string]any{"cause": t.Cause, "tick": t.Tick, "log_tick": t.LogTick, "player": t.Player, "sent": fmt.Sprintf("0x%04x", t.Sent)}
	verdict := desync.Desync
	switch t.Cause {
	case "":
		verdict, first = desync.Agree, nil
	case desync.Altered:
		first["received"] = fmt.Sprintf("0x%04x", t.Received)
	case desync.Contradicted:
		first["also_sent"] = fmt.Sprintf("0x%04x", t.Received)
	case desync.State:
		first = map[string]any{"cause": t.Cause, "tick": nil, "log_tick": t.LogTick}
	case desync.Setup:
		first = map[string]any{"cause": t.Cause, "tick": nil, "seeds": []uint32{t.Sent, t.Received}}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"verdict": verdict, "first": first})
}

// simulationFiles creates files in a folder, and keeps the first error.
type simulationFiles struct {
	folder string
	force  bool
	names  []string
	open   []*outfile.File
	err    error
}

// create returns nil if there is no folder, or after an error.
func (s *simulationFiles) create(name string, isOwn outfile.Recogniser) io.Writer {
	if s.folder == "" || s.err != nil {
		return nil
	}
	s.err = outfile.MakeFolder(s.folder)
	if s.err != nil {
		return nil
	}
	file, err := outfile.Output{Path: filepath.Join(s.folder, name), Force: s.force, IsOwn: isOwn}.Create()
	s.err = err
	if err != nil {
		return nil
	}
	s.names, s.open = append(s.names, name), append(s.open, file)
	return file
}

// each does something to every file, up to the first error.
func (s *simulationFiles) each(do func(*outfile.File) error) {
	for _, file := range s.open {
		if s.err == nil {
			s.err = do(file)
		}
	}
}

func (s *simulationFiles) discard() {
	for _, file := range s.open {
		file.Discard()
	}
}
