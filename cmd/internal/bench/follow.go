//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/tickshark/tickshark/capture"
)

const followedPackets = 10_000_000 // of both peers together

// follow measures how soon diff --follow reports, and its memory in a long run.
func (b *bench) follow(ctx context.Context) error {
	north, south, err := b.simulate(ctx, followedPackets/2, sideBySide)
	if err != nil {
		return err
	}
	long := exec.CommandContext(ctx, b.tickshark, "diff", "--follow", "/dev/fd/3", "/dev/fd/4")
	for _, file := range []string{north, south} {
		if _, err := feed(long, exec.CommandContext(ctx, "cat", file)); err != nil {
			return err
		}
	}
	if err := long.Run(); err != nil {
		return fmt.Errorf("the peers should agree: %w", err)
	}
	c := costOf(long.ProcessState)
	printHeadings("Target", "Measured", "")
	printRow("`diff --follow`: under 100 MB after "+humanize.Comma(followedPackets)+" packets", c.peakText()+", in "+c.cpuText()+" of CPU", outcome(c.peak < 100))

	delay, err := b.reportDelay(ctx)
	if errors.Is(err, os.ErrPermission) {
		fmt.Println("\nThe time to the report was not measured: a network namespace needs root.")
		return nil
	}
	if err == nil {
		printRow("`diff --follow`: the report within 1 s of the packet that proves it", fmt.Sprintf("%.2f s", delay.Seconds()), outcome(delay < time.Second))
	}
	return err
}

// feed starts a program whose output becomes the next of another's extra files.
func feed(reader, writer *exec.Cmd) (stop func(), err error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer to.Close()
	reader.ExtraFiles, writer.Stdout = append(reader.ExtraFiles, from), to
	if err := writer.Start(); err != nil {
		return nil, err
	}
	go func() { _ = writer.Wait() }() // what it fails to write shows in the verdict
	return func() { _ = writer.Process.Signal(syscall.SIGTERM) }, nil
}

// reportDelay plays each peer's side of a match in a network namespace of its
// own, where tcpdump captures it.
func (b *bench) reportDelay(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	match := filepath.Join(b.dir, "followed")
	if _, err := output(ctx, b.tickshark, "simulate", "-o", match, "--protocols", "lockstep", "--desync", "altered", "--delay", "20ms"); err != nil {
		return 0, err
	}
	diff := exec.CommandContext(ctx, b.tickshark, "diff", "--follow", "--format", "json", "/dev/fd/3", "/dev/fd/4")
	start := time.Now().Add(2 * time.Second)
	for _, peer := range []string{"north.pcap", "south.pcap"} {
		host := exec.CommandContext(ctx, "/proc/self/exe", "-"+playFlag, filepath.Join(match, peer), "-"+playAtFlag, fmt.Sprint(start.UnixNano()))
		host.Stderr, host.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		stop, err := feed(diff, host)
		if err != nil {
			return 0, err
		}
		defer stop()
	}
	report, _ := diff.Output() // its status is the verdict
	reportedAt := time.Now()
	var result struct {
		Matches []struct {
			First *struct{ Views []struct{ Time time.Time } }
		}
	}
	if err := json.Unmarshal(report, &result); err != nil || len(result.Matches) == 0 || result.Matches[0].First == nil {
		return 0, fmt.Errorf("the desync was not found: %.200s", report)
	}
	views := result.Matches[0].First.Views
	return reportedAt.Sub(views[len(views)-1].Time), nil
}

const playFlag, playAtFlag = "play", "play-at"

// playInside sends a capture's frames into a veth pair at their own pace, and
// writes what tcpdump sees of them to standard output.
func playInside(ctx context.Context, path string, start time.Time) error {
	const simulatedStart = "2026-01-01T20:00:00Z"
	epoch, _ := time.Parse(time.RFC3339, simulatedStart)
	if err := makeVeth(ctx); err != nil {
		return err
	}
	tcpdump := exec.CommandContext(ctx, "tcpdump", "-i", sniffedEnd, "--immediate-mode", "-U", "-w", "-", "udp")
	tcpdump.Stdout, tcpdump.Stderr = os.Stdout, io.Discard
	if err := tcpdump.Start(); err != nil {
		return err
	}
	err := sendEach(path, func(_ int, p *capture.Packet) error {
		time.Sleep(time.Until(start.Add(p.Time.UTC().Sub(epoch))))
		return ctx.Err()
	})
	_ = tcpdump.Process.Signal(unix.SIGTERM) // the context may have ended it
	_ = tcpdump.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}
