package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tickshark/tickshark/capture"
)

// A resave gives the packets that stand for one packet in another capture of
// the same traffic.
type resave func(p capture.Packet) []capture.Packet

// The matches to save again, each with the captures to compare.
var resavedMatches = map[string][]string{
	"core/lockstep-rough-network":  {"a", "b"},
	"doom/features":                {"alice", "bob", "watcher", "server"},
	"core/lockstep-altered":        {"a", "b"},
	"core/lockstep-missing":        {"a", "b"},
	"doom/lossy":                   {"alice", "bob", "server"},
	"doom/altered":                 {"alice", "bob"},
	"ggpo/lossy":                   {"A", "B"},
	"ggpo/altered-one-packet":      {"A", "B"},
	"frozen-bubble/f-attacks":      {"gina", "hugo"},
	"frozen-bubble/a-clean-lan":    {"alice", "bob", "server"},
	"frozen-bubble/c-altered-fire": {"carol", "dave"},
}

func TestResavedMatchesKeepTheirVerdicts(t *testing.T) {
	for folder, peers := range resavedMatches {
		want := resavedVerdict(t, folder, peers, func(p capture.Packet) []capture.Packet { return []capture.Packet{p} })
		for name, form := range map[string]resave{"doubled": doubled, "fragmented": fragmented} {
			if got := resavedVerdict(t, folder, peers, form); got != want {
				t.Errorf("%s, %s: got %+v, want %+v", folder, name, got, want)
			}
		}
		for _, snap := range []int{50, 60, 70, 72, 80, 84, 96} {
			got := resavedVerdict(t, folder, peers, func(p capture.Packet) []capture.Packet {
				p.Data = p.Data[:min(snap, len(p.Data))]
				return []capture.Packet{p}
			})
			if got.verdict == "desync" && got.cause != want.cause {
				t.Errorf("%s, snap length %d: got %+v, and whole %+v", folder, snap, got, want)
			}
		}
	}
}

// doubled is what a bridge or a mirror port shows.
func doubled(p capture.Packet) []capture.Packet {
	again := p
	again.Time += 3000
	return []capture.Packet{p, again}
}

// fragmented turns an IPv4 packet into two fragments of raw IP, last first.
func fragmented(p capture.Packet) []capture.Packet {
	const rawIP, header, first, moreFragments = 101, 20, 8, 0x2000
	headers := capture.Headers(&p).Headers
	at := slices.IndexFunc(headers, func(h capture.Header) bool { return h.Name == "IPv4" && h.End-h.Start == header })
	if at < 0 {
		return []capture.Packet{p}
	}
	ip := p.Data[headers[at].Start:]
	ip = ip[:binary.BigEndian.Uint16(ip[2:])]
	piece := func(data []byte, place uint16) capture.Packet {
		b := slices.Concat(ip[:header], data)
		binary.BigEndian.PutUint16(b[2:], uint16(len(b)))
		binary.BigEndian.PutUint16(b[4:], uint16(p.Frame))
		binary.BigEndian.PutUint16(b[6:], place)
		return capture.Packet{Time: p.Time, Link: rawIP, Data: b}
	}
	return []capture.Packet{piece(ip[header+first:], first/8), piece(ip[header:header+first], moreFragments)}
}

type briefVerdict struct {
	verdict, cause string
	tick           int64
}

func resavedVerdict(t *testing.T, folder string, peers []string, form resave) briefVerdict {
	args, dir := []string{"diff", "--format", "json"}, t.TempDir()
	for _, peer := range peers {
		args = append(args, filepath.Join(dir, peer))
		if err := saveAgain(filepath.Join(capturesDir, folder, peer+".pcap.gz"), args[len(args)-1], form); err != nil {
			t.Fatal(err)
		}
	}
	out, runErr := exec.Command("tickshark", args...).Output()
	var result struct {
		Verdict string
		Matches []struct {
			First struct {
				Tick  int64
				Cause string
			}
		}
	}
	if err := json.Unmarshal(out, &result); err != nil {
		t.Fatalf("%s: %v, %v", folder, runErr, err)
	}
	for _, m := range result.Matches {
		if m.First.Cause != "" {
			return briefVerdict{result.Verdict, m.First.Cause, m.First.Tick}
		}
	}
	return briefVerdict{verdict: result.Verdict}
}

func saveAgain(from, to string, form resave) error {
	source, err := capture.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	var file bytes.Buffer
	writer := capture.NewWriter(&file)
	var p capture.Packet
	for err = source.Next(&p); err == nil; err = source.Next(&p) {
		for _, saved := range form(p) {
			if err := writer.Write(&saved); err != nil {
				return err
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return errors.Join(writer.Close(), os.WriteFile(to, file.Bytes(), 0o666))
}
