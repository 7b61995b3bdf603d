package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/lockstep"
)

// sniffer is a running sniff of a match between two sockets on loopback.
type sniffer struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout io.ReadCloser
	stderr *bufio.Reader
	peers  [2]net.PacketConn
	words  uint32
}

func startSniffer(t *testing.T, args ...string) *sniffer {
	if err := canSniff(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	s := &sniffer{t: t}
	for i := range s.peers {
		peer, err := net.ListenPacket("udp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { peer.Close() })
		s.peers[i] = peer
	}
	port := fmt.Sprint(s.peers[0].LocalAddr().(*net.UDPAddr).Port)
	s.cmd = command(t, t.TempDir(), append([]string{"sniff", "-i", "lo", "--host", "127.0.0.1", "--port", port}, args...)...)
	stderr, err := s.cmd.StderrPipe()
	must(t, err)
	s.stdout, err = s.cmd.StdoutPipe()
	must(t, err)
	must(t, s.cmd.Start())
	s.stderr = bufio.NewReader(stderr)
	if line, _ := s.stderr.ReadString('\n'); !strings.Contains(line, "listening on lo") {
		t.Fatalf("sniff began with %q", line)
	}
	return s
}

// exchange sends one more word each way, so many times.
func (s *sniffer) exchange(words int) {
	for range words {
		s.words++
		for i, peer := range s.peers {
			status := lockstep.Status{Signum: 1000 + s.words, EchoSignum: 1000 + s.words - 1 + uint32(i)}
			data, err := status.AppendBinary(nil)
			must(s.t, err)
			_, err = peer.WriteTo(data, s.peers[1-i].LocalAddr())
			must(s.t, err)
		}
	}
}

func (s *sniffer) wait() ran {
	stdout, _ := io.ReadAll(s.stdout) // a test may have closed it
	stderr, err := io.ReadAll(s.stderr)
	must(s.t, err)
	status, err := statusOf(s.cmd.Wait())
	must(s.t, err)
	return ran{status: status, stdout: string(stdout), stderr: string(stderr)}
}

func (s *sniffer) saved(name string) int {
	return len(readPackets(s.t, filepath.Join(s.cmd.Dir, name)))
}

func TestSignalLeavesEveryPacketAndASummary(t *testing.T) {
	for signal, file := range map[os.Signal]string{os.Interrupt: "m.pcapng", syscall.SIGTERM: "m.pcap", syscall.SIGHUP: "hup.pcapng"} {
		t.Run(file, func(t *testing.T) {
			s := startSniffer(t, "--format", "json", "-w", file)
			s.exchange(20)
			must(t, s.cmd.Process.Signal(signal))
			got := s.wait()
			if got.status != 0 || !strings.Contains(got.stderr, "40 packets captured on lo, 0 dropped") {
				t.Errorf("status %d: %s", got.status, got.stderr)
			}
			if count := strings.Count(got.stdout, `"type":"message"`); count != 40 {
				t.Errorf("%d messages, want 40", count)
			}
			replayed := runToEnd(t, command(t, s.cmd.Dir, "replay", "--format", "json", file))
			if want := strings.ReplaceAll(got.stdout, `"source":"lo"`, `"source":"`+file+`"`); replayed.stdout != want || replayed.stderr != "" {
				t.Errorf("the file replays as\n%.400s%s\nwant\n%.400s", replayed.stdout, replayed.stderr, want)
			}
		})
	}
}

func TestSteadyTrafficIsPrintedAndSavedBeforeAKill(t *testing.T) {
	s := startSniffer(t, "-w", "m.pcapng")
	printed := make(chan bool, 1)
	go func() { printed <- bufio.NewScanner(s.stdout).Scan() }()
	const rounds = 150 // too few to fill a buffer, and too close for the source to be idle
	for range rounds {
		s.exchange(1)
		time.Sleep(15 * time.Millisecond)
	}
	must(t, s.cmd.Process.Kill())
	if !<-printed {
		t.Error("nothing had been printed")
	}
	s.wait()
	if saved := s.saved("m.pcapng"); saved < rounds {
		t.Errorf("%d of %d packets had been saved", saved, 2*rounds)
	}
}

func TestCtrlZDoesNotStopTheSaving(t *testing.T) {
	s := startSniffer(t, "-w", "m.pcapng", "--count", "40")
	must(t, s.cmd.Process.Signal(syscall.SIGTSTP))
	if line, _ := s.stderr.ReadString('\n'); !strings.Contains(line, "Still saving") {
		t.Errorf("sniff said %q", line)
	}
	s.exchange(20)
	if got := s.wait(); got.status != 0 || s.saved("m.pcapng") != 40 {
		t.Errorf("status %d, %d packets: %s", got.status, s.saved("m.pcapng"), got.stderr)
	}
}

func TestCountEndsSniff(t *testing.T) {
	s := startSniffer(t, "--count", "25", "-w", "-")
	s.exchange(20)
	got := s.wait()
	writeFile(t, filepath.Join(s.cmd.Dir, "piped"), []byte(got.stdout))
	if saved := s.saved("piped"); got.status != 0 || saved != 25 {
		t.Errorf("status %d, %d packets: %s", got.status, saved, got.stderr)
	}
}

func TestDurationEndsASilentSniff(t *testing.T) {
	s := startSniffer(t, "--duration", "200ms", "-w", "m.pcapng")
	if got := s.wait(); got.status != 0 || s.saved("m.pcapng") != 0 || !strings.Contains(got.stderr, "0 packets captured") {
		t.Errorf("status %d: %s", got.status, got.stderr)
	}
}

func TestSavingGoesOnAfterThePipeIsClosed(t *testing.T) {
	s := startSniffer(t, "-w", "m.pcapng", "--count", "80")
	must(t, s.stdout.Close())
	s.exchange(20)
	if line, _ := s.stderr.ReadString('\n'); !strings.Contains(line, "still saving") {
		t.Errorf("sniff said %q", line)
	}
	s.exchange(20)
	if got := s.wait(); got.status != 0 || s.saved("m.pcapng") != 80 {
		t.Errorf("status %d, %d packets: %s", got.status, s.saved("m.pcapng"), got.stderr)
	}
}

func TestSavingGoesOnWhileTheOutputIsNotRead(t *testing.T) {
	s := startSniffer(t, "--format", "json", "-w", "m.pcapng")
	s.exchange(500) // several times what a pipe holds
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	stderr, err := io.ReadAll(s.stderr)
	must(t, err)
	must(t, s.cmd.Wait())
	if saved := s.saved("m.pcapng"); saved != 1000 || !strings.Contains(string(stderr), "1,000 packets captured") {
		t.Errorf("%d packets were saved: %s", saved, stderr)
	}
	if info, err := os.Stat(filepath.Join(s.cmd.Dir, "m.pcapng")); err != nil || info.Mode() != 0o600 {
		t.Errorf("others may read the file: %v", err)
	}
}
