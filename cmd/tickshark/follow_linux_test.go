package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
)

// followed is the JSON of a diff --follow.
type followed struct {
	Verdict, Summary string
	Matches          []struct {
		Compared struct{ Inputs, States int }
		First    *struct {
			Tick  int64
			Cause string
			Views []struct {
				Source string
				Frame  int
			}
		}
	}
}

func (f followed) first() string {
	if len(f.Matches) == 0 || f.Matches[0].First == nil {
		return f.Verdict
	}
	return fmt.Sprint(*f.Matches[0].First)
}

// follower is a running diff --follow.
type follower struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	pipes          []*os.File
	done           chan struct{}
}

// startFollower gives the command a pipe for each argument that ends in "=".
func startFollower(t *testing.T, dir string, args ...string) *follower {
	f := &follower{t: t, cmd: command(t, dir, "diff", "--follow", "--format", "json"), done: make(chan struct{})}
	for _, arg := range args {
		if strings.HasSuffix(arg, "=") {
			reader, writer, err := os.Pipe()
			must(t, err)
			defer reader.Close()
			t.Cleanup(func() { writer.Close() })
			arg += fmt.Sprint("/dev/fd/", 3+len(f.pipes))
			f.cmd.ExtraFiles, f.pipes = append(f.cmd.ExtraFiles, reader), append(f.pipes, writer)
		}
		f.cmd.Args = append(f.cmd.Args, arg)
	}
	f.cmd.Stdout, f.cmd.Stderr = &f.stdout, &f.stderr
	must(t, f.cmd.Start())
	go func() {
		_ = f.cmd.Wait() // verdict looks at the status
		close(f.done)
	}()
	return f
}

func (f *follower) send(pipe int, data []byte) { _, _ = f.pipes[pipe].Write(data) } // it may have ended at a desync

func (f *follower) goesOn() {
	f.t.Helper()
	select {
	case <-f.done:
		f.t.Fatalf("it has ended: %s%s", &f.stdout, &f.stderr)
	case <-time.After(time.Second):
	}
}

func (f *follower) verdict(status int) (result followed) {
	f.t.Helper()
	select {
	case <-f.done:
	case <-time.After(2 * time.Minute):
		f.t.Fatal("it does not end")
	}
	if err := json.Unmarshal(f.stdout.Bytes(), &result); err != nil || f.cmd.ProcessState.ExitCode() != status {
		f.t.Fatalf("%v, want status %d: %.300s%s", f.cmd.ProcessState, status, &f.stdout, &f.stderr)
	}
	return result
}

// simulated returns the folder of a match, and what diff says of two of its files.
func simulated(t *testing.T, ending string, flags ...string) (dir string, want followed) {
	t.Parallel()
	dir = t.TempDir()
	runToEnd(t, command(t, dir, append([]string{"simulate", "-o", ".", "--protocols", "lockstep"}, flags...)...))
	got := runToEnd(t, command(t, dir, "diff", "--format", "json", "n=north"+ending, "s=south"+ending))
	must(t, json.Unmarshal([]byte(got.stdout), &want))
	return dir, want
}

func appendTo(t *testing.T, path, text string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
}

func TestFollowFindsALateDesyncWhileThePipesAreOpen(t *testing.T) {
	dir, want := simulated(t, ".pcap", "--duration", "8m", "--at", "7m30s", "--desync", "altered", "--clock-offset", "-3h", "--nat")
	f := startFollower(t, dir, "-w", "last.pcapng", "n=", "s=")
	north := contentOf(t, dir, "north.pcap")
	f.send(0, north[:len(north)/2]) // far ahead of the other, which must not be awaited for ever
	f.send(1, contentOf(t, dir, "south.pcap"))
	f.send(0, north[len(north)/2:])
	if got := f.verdict(1); got.first() != want.first() {
		t.Errorf("got %s, want %s", got.first(), want.first())
	}
	kept := readPackets(t, filepath.Join(dir, "last.pcapng"))
	if span := kept[len(kept)-1].Time.Sub(kept[0].Time); span < 4*time.Minute || span > 7*time.Minute {
		t.Errorf("the evidence covers %v", span)
	}
	if !bytes.Contains(contentOf(t, dir, "last.pcapng"), []byte("first desync")) {
		t.Error("the evidence lacks the desync")
	}
}

func TestFollowAgreesOnTheWholeRun(t *testing.T) {
	for ending, duration := range map[string]string{".pcap": "2m", ".csv": "10m"} {
		t.Run(ending, func(t *testing.T) {
			dir, want := simulated(t, ending, "--duration", duration)
			f := startFollower(t, dir, "n=", "s=")
			for i, name := range []string{"north", "south"} {
				f.send(i, contentOf(t, dir, name+ending))
				must(t, f.pipes[i].Close())
			}
			got, all := f.verdict(0).Matches[0].Compared.Inputs, want.Matches[0].Compared.Inputs
			if got > all || got < all*99/100 {
				t.Errorf("%d inputs were compared, of %d", got, all)
			}
		})
	}
}

func TestASilentSourceBlocksNoOtherAndIsNotPassedOver(t *testing.T) {
	for cause, status := range map[string]int{"altered": 1, "none": 3} {
		t.Run(cause, func(t *testing.T) {
			dir, _ := simulated(t, ".pcap", "--duration", "4s", "--desync", cause)
			f := startFollower(t, dir, "silent=", "north.pcap", "south.pcap")
			if status == 3 {
				f.goesOn()
				must(t, f.cmd.Process.Signal(os.Interrupt))
			}
			if got := f.verdict(status); status == 3 && !strings.Contains(got.Summary, "came from silent") {
				t.Errorf("got %s", got.Summary)
			}
		})
	}
}

func TestFollowGoesOnInTheNextPieceOfACapture(t *testing.T) {
	dir, want := simulated(t, ".pcap", "--duration", "6s", "--at", "5s", "--desync", "altered")
	packets := readPackets(t, filepath.Join(dir, "south.pcap"))
	var f *follower
	for i, piece := range slices.Collect(slices.Chunk(packets, len(packets)/3+1)) {
		name := []string{"ring.pcap0", "ring.pcap1", "ring.pcap0"}[i] // as with tcpdump -C and -W 2
		writeFile(t, filepath.Join(dir, name), encodePackets(t, capture.NewPcapWriter, piece))
		if i == 0 {
			f = startFollower(t, dir, "s="+name, "north.pcap")
		}
		if i < 2 {
			f.goesOn()
		}
	}
	if got := f.verdict(1).Matches[0].First; got.Tick != want.Matches[0].First.Tick || got.Views[1].Source != "ring.pcap0" {
		t.Errorf("got %v, want the tick of %s", *got, want.first())
	}
}

func TestFollowWaitsForWholeLinesAndRollbacksInRotatingLogs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ann, bob := filepath.Join(dir, "ann.log"), filepath.Join(dir, "bob.log")
	rows := func(from, to int) (text string) {
		for tick := from; tick <= to; tick++ {
			text += fmt.Sprintf("%d,%08x\n", tick, tick*7919)
		}
		return text
	}
	const header = "tick,checksum\n"
	appendTo(t, ann, header+rows(1, 100))
	appendTo(t, bob, header+rows(1, 10)+rows(8, 20)+"21,bad00000\n22,0002")
	f := startFollower(t, dir, "ann.log", "bob.log")
	f.goesOn()
	appendTo(t, bob, "a88a\n"+rows(21, 50))
	must(t, os.Rename(bob, bob+".1"))
	appendTo(t, bob, header+rows(51, 54))
	f.goesOn()
	appendTo(t, bob, "55,bad00000\n"+rows(56, 100))
	if got := f.verdict(1); got.Matches[0].First.Tick != 55 {
		t.Errorf("got %s", got.Summary)
	}
}

// checksums returns the rows of a run, which its seed tells from others.
func checksums(seed, from, to int) (text string) {
	for tick := from; tick <= to; tick++ {
		text += fmt.Sprintf("%d,%08x\n", tick, uint32(tick+seed<<16)*2654435761)
	}
	return text
}

func TestFollowDoesNotStopOnWhatMoreOfALogUndoes(t *testing.T) {
	for name, c := range map[string]struct{ first, then, other, says string }{
		"an earlier run":          {checksums(1, 0, 199), checksums(2, 0, 150), checksums(2, 0, 150), "may begin with an earlier run"},
		"one from the same state": {checksums(2, 0, 1) + checksums(1, 2, 199), checksums(2, 0, 150), checksums(2, 0, 150), "may begin with an earlier run"},
		"a first rollback":        {checksums(2, 0, 99) + checksums(1, 100, 119), checksums(2, 100, 150), checksums(2, 0, 150), "may yet run it again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFollower(t, t.TempDir(), "a=", "b=")
			f.send(0, []byte("tick,checksum\n"+c.first))
			f.send(1, []byte("tick,checksum\n"+c.other))
			must(t, f.pipes[1].Close())
			for range 4 {
				f.goesOn()
			}
			f.send(0, []byte(c.then))
			must(t, f.pipes[0].Close())
			if f.verdict(0); !strings.Contains(f.stderr.String(), c.says) {
				t.Errorf("it said %q", &f.stderr)
			}
		})
	}
}

func TestFollowNeedsNoMoreTicksAfterEqualInputs(t *testing.T) {
	t.Parallel()
	f := startFollower(t, t.TempDir(), "a=", "b=")
	for i := range f.pipes {
		rows := checksums(0, 0, 19) + checksums(i, 20, 21)
		f.send(i, []byte("tick,checksum,input\n"+strings.ReplaceAll(rows, "\n", ",1\n")))
	}
	if got := f.verdict(1); got.Matches[0].First.Tick != 20 {
		t.Errorf("got %s", got.Summary)
	}
}

func TestLogsThatGrowInStepAreOfOneMatch(t *testing.T) {
	t.Parallel()
	f := startFollower(t, t.TempDir(), "a=", "b=")
	for tick, isOver := 0, false; tick < 3000 && !isOver; tick++ {
		for i := range f.pipes {
			f.send(i, []byte(map[int]string{0: "tick,checksum\n"}[tick]+checksums(i, tick, tick)))
		}
		select {
		case <-f.done:
			isOver = true
		case <-time.After(20 * time.Millisecond):
		}
	}
	if got := f.verdict(1); got.Matches[0].First.Tick != 0 {
		t.Errorf("got %s", got.Summary)
	}
}

func TestFollowGoesOnInPiecesThatAreNamedByTime(t *testing.T) {
	dir, want := simulated(t, ".pcap", "--duration", "12s", "--at", "10s", "--desync", "altered")
	write := func(peer string, packets []capture.Packet) string {
		name := peer + packets[0].Time.UTC().Format("-15.04.05.pcap")
		writeFile(t, filepath.Join(dir, name), encodePackets(t, capture.NewPcapWriter, packets))
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, packets[len(packets)-1].Time.UTC()))
		return name
	}
	north, south := readPackets(t, filepath.Join(dir, "north.pcap")), readPackets(t, filepath.Join(dir, "south.pcap"))
	third := len(south) / 3
	f := startFollower(t, dir, write("peer10", south[:third]), write("peer10", south[third:2*third]), write("peer11", north[:2*third]))
	write("peer11", north[2*third:]) // which the other must not take for its own
	f.goesOn()
	write("peer10", south[2*third:])
	if got := f.verdict(1).Matches[0].First; got.Tick != want.Matches[0].First.Tick {
		t.Errorf("got %v, want the tick of %s", *got, want.first())
	}
}

func TestLogsThatNeverAgreeKeepTheirFirstTickToTheEnd(t *testing.T) {
	t.Parallel()
	f := startFollower(t, t.TempDir(), "a=", "b=")
	for from := 0; from < 40_000; from += 1000 {
		for i := range f.pipes {
			f.send(i, []byte(map[int]string{0: "tick,checksum\n"}[from]+checksums(i, from, from+999)))
		}
	}
	for _, pipe := range f.pipes {
		must(t, pipe.Close())
	}
	if got := f.verdict(1); got.Matches[0].First.Tick != 0 {
		t.Errorf("got %s", got.Summary)
	}
}

func TestFollowAwaitsTheCauseFromACaptureThatLags(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("../../fixtures/captures/own-protocol")
	must(t, err)
	for ahead := range 2 {
		f := startFollower(t, dir, "--describe", "skirmish.yaml", "a=", "b=")
		read := func(i int) []byte {
			return fixtureBytes(t, filepath.Join(dir, "skirmish-altered", "ab"[i:i+1]+".pcap.gz"))
		}
		f.send(ahead, read(ahead))
		late := read(1 - ahead)
		for part := range slices.Chunk(late, len(late)/60) {
			f.send(1-ahead, part)
			time.Sleep(100 * time.Millisecond)
		}
		if got := f.verdict(1).Matches[0].First; got.Cause != "altered" || got.Tick != 246 {
			t.Errorf("got %v", *got)
		}
	}
}

func fixtureBytes(t *testing.T, path string) []byte {
	return encodePackets(t, capture.NewPcapWriter, readPackets(t, path))
}

func TestFollowTheLogsOfALiveSimulation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	match := command(t, dir, "simulate", "--live", "-o", ".", "--protocols", "lockstep", "--duration", "50s", "--at", "500ms", "--desync", "state")
	stderr, err := match.StderrPipe()
	must(t, err)
	must(t, match.Start())
	_, err = stderr.Read(make([]byte, 1)) // its files are there once it plays
	must(t, err)
	if got := startFollower(t, dir, "north.csv", "south.csv").verdict(1); got.Matches[0].First.Cause != "state" {
		t.Errorf("got %s", got.Summary)
	}
	must(t, match.Process.Signal(os.Interrupt))
	must(t, match.Wait())
}
