//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/tickshark/tickshark/capture"
)

const (
	insideFlag  = "inside-namespace"
	liveRate    = 100_000 // packets a second
	liveSeconds = 10
	livePackets = liveRate * liveSeconds

	sendingEnd, sniffedEnd = "bench0", "bench1"
	altScreen              = "\x1b[?1049h"
)

// live runs liveInside in a new network namespace, which ends with it.
func (b *bench) live(ctx context.Context) error {
	if _, _, err := b.simulate(ctx, livePackets, sideBySide); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "-"+insideFlag, "-dir", b.dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	err := cmd.Run()
	if errors.Is(err, os.ErrPermission) {
		fmt.Println("\nLive capture was not measured: a network namespace needs root.")
		return nil
	}
	return err
}

// liveInside sends a capture's frames into a veth pair, and sniffs its other
// end with the TUI open.
func (b *bench) liveInside(ctx context.Context) error {
	b.tickshark = filepath.Join(b.dir, "tickshark")
	traffic, _, err := b.simulate(ctx, livePackets, sideBySide)
	if err != nil {
		return err
	}
	if err := makeVeth(ctx); err != nil {
		return err
	}
	saved := filepath.Join(b.dir, "sniffed.pcapng")
	sniff := exec.CommandContext(ctx, b.tickshark, "sniff", "-i", sniffedEnd, "-w", saved, "--force", "--format", "tui")
	sniff.Env = append(sniff.Environ(), "TERM=xterm-256color")
	terminal, err := pty.StartWithSize(sniff, &pty.Winsize{Cols: 120, Rows: 40})
	if err != nil {
		return err
	}
	defer terminal.Close()
	if err := awaitScreen(terminal); err != nil {
		return err
	}
	go func() { _, _ = io.Copy(io.Discard, terminal) }() // until the program ends

	began := time.Now()
	sent, err := send(ctx, traffic)
	if err != nil {
		return err
	}
	took := time.Since(began)
	time.Sleep(time.Second) // a sniffer that is further behind than this has not kept up
	if err := errors.Join(sniff.Process.Signal(syscall.SIGTERM), sniff.Wait()); err != nil {
		return err
	}
	kept, err := forEach(saved, func(int, *capture.Packet) error { return nil })
	if err != nil {
		return err
	}
	rate, c := float64(sent)/took.Seconds(), costOf(sniff.ProcessState)
	verdict := outcome(kept == sent)
	if kept == sent && rate < 0.99*liveRate {
		verdict = "not shown: the sender was too slow"
	}
	printHeadings("Target", "Sent", "A second", "Not in the file", "CPU", "Peak memory", "")
	printRow("`sniff -w` with the TUI open: no drops at 100,000 packets a second for 10 s",
		humanize.Comma(int64(sent)), humanize.Comma(int64(rate)), humanize.Comma(int64(sent-kept)),
		c.cpuText(), c.peakText(), verdict)
	return nil
}

// makeVeth refuses to work in a namespace that has any address, so that no
// frame can reach a real network.
func makeVeth(ctx context.Context) error {
	if addresses, err := net.InterfaceAddrs(); err != nil || len(addresses) > 0 {
		return errors.Join(err, errors.New("this is not a new network namespace"))
	}
	commands := []string{"ip link add " + sendingEnd + " type veth peer name " + sniffedEnd}
	for _, end := range []string{sendingEnd, sniffedEnd} {
		// With no IPv6 address, the kernel sends nothing of its own.
		commands = append(commands, "ip link set "+end+" addrgenmode none", "ip link set "+end+" up")
	}
	for _, command := range commands {
		if _, err := output(ctx, strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

func awaitScreen(terminal io.Reader) error {
	var seen []byte
	for chunk := make([]byte, 4096); !strings.Contains(string(seen), altScreen); {
		n, err := terminal.Read(chunk)
		seen = append(seen, chunk[:n]...)
		if err != nil {
			return fmt.Errorf("the TUI did not open: %q", seen)
		}
	}
	return nil
}

// send writes a capture's frames to the veth pair, in a burst each millisecond.
func send(ctx context.Context, path string) (sent int, err error) {
	began := time.Now()
	err = sendEach(path, func(n int, _ *capture.Packet) error {
		sent++
		if n%(liveRate/1000) == 0 {
			time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / liveRate)))
		}
		return ctx.Err()
	})
	return sent, err
}

// sendEach writes each frame to the veth pair once await returns.
func sendEach(path string, await func(n int, p *capture.Packet) error) error {
	end, err := net.InterfaceByName(sendingEnd)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if err := unix.Bind(socket, &unix.SockaddrLinklayer{Ifindex: end.Index}); err != nil {
		return err
	}
	_, err = forEach(path, func(n int, p *capture.Packet) error {
		if err := await(n, p); err != nil {
			return err
		}
		_, err := unix.Write(socket, p.Data)
		return err
	})
	return err
}

// forEach visits a capture's packets, and returns how many it has.
func forEach(path string, visit func(n int, p *capture.Packet) error) (int, error) {
	source, err := capture.Open(path)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	var p capture.Packet
	for n := 0; ; n++ {
		err := source.Next(&p)
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err == nil {
			err = visit(n, &p)
		}
		if err != nil {
			return n, err
		}
	}
}
