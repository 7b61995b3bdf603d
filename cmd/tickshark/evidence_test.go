package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/tickshark/tickshark/capture"
)

// toolNamed skips the test if a program is not installed.
func toolNamed(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skip(name + " is not installed")
	}
	return path
}

// outputIn runs a program in a folder, whatever its exit status.
func outputIn(t *testing.T, dir, program string, args ...string) (stdout, stderr string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, problems strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &problems
	if _, err := statusOf(cmd.Run()); err != nil {
		t.Fatal(err)
	}
	return out.String(), problems.String()
}

func unpackedFolder(t *testing.T, folder string) string {
	t.Helper()
	dir := t.TempDir()
	if err := unpack(filepath.Join(capturesDir, folder), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contentOf(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEvidenceInTshark(t *testing.T) {
	tshark, dir := toolNamed(t, "tshark"), unpackedFolder(t, "core/lockstep-altered")
	outputIn(t, dir, "tickshark", "diff", "-w", "evidence.pcapng", "--all-packets", filepath.Join(dir, "b.pcap"), filepath.Join(dir, "a.pcap"))
	fields := func(file string, names ...string) (rows [][]string) {
		args := []string{"-n", "-r", file, "-T", "fields"}
		for _, name := range names {
			args = append(args, "-e", name)
		}
		out, _ := outputIn(t, dir, tshark, args...)
		for line := range strings.Lines(out) {
			rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
		}
		return rows
	}
	counts, times, last, alerts := map[string]int{}, map[string]float64{}, 0.0, 0
	for _, row := range fields("evidence.pcapng", "frame.interface_name", "frame.time_relative", "frame.comment", "frame.interface_id") {
		peer, comment := row[0], row[2]
		if (peer == "b.pcap") != (row[3] == "0") {
			t.Fatalf("%s is interface %s", peer, row[3])
		}
		counts[peer]++
		at, err := strconv.ParseFloat(row[1], 64)
		if err != nil || at < last {
			t.Fatalf("a packet at %s s follows one at %v s", row[1], last)
		}
		last = at
		if !strings.Contains(comment, "["+peer+" frame "+strconv.Itoa(counts[peer])+"]") {
			t.Errorf("frame %d of %s has the comment %q", counts[peer], peer, comment)
		}
		if role := regexp.MustCompile(`first desync, (\w+)`).FindStringSubmatch(comment); role != nil {
			times[role[1]] = at
		}
		alerts += strings.Count(comment, "error lockstep.desync: ")
	}
	for _, peer := range []string{"a.pcap", "b.pcap"} {
		if want := len(fields(peer, "frame.number")); counts[peer] != want || len(counts) != 2 {
			t.Errorf("the interfaces have %v packets, want %d for %s", counts, want, peer)
		}
	}
	// The clocks of these captures are seconds apart.
	if flight := times["received"] - times["sent"]; len(times) < 2 || flight <= 0 || flight > 0.1 || alerts == 0 {
		t.Errorf("the altered word is commented at %v s, beside %d alerts", times, alerts)
	}
}

func TestEvidenceHoldsNoPasswordUnlessAsked(t *testing.T) {
	dir := unpackedFolder(t, "atlas/bach")
	password := []byte("made-up-heron-42")
	_, warning := outputIn(t, dir, "tickshark", "diff", "-w", "masked.pcapng", "--all-packets", "capture.pcap")
	outputIn(t, dir, "tickshark", "diff", "-w", "whole.pcapng", "--all-packets", "--show-secrets", "capture.pcap")
	if !bytes.Contains(contentOf(t, dir, "whole.pcapng"), password) {
		t.Error("--show-secrets does not keep the password")
	}
	if bytes.Contains(contentOf(t, dir, "masked.pcapng"), password) || !strings.Contains(warning, "may hold passwords") {
		t.Errorf("the password is passed on, or the warning %q does not mention it", warning)
	}
}

func TestEvidenceHoldsOnlyTheMatch(t *testing.T) {
	dir := t.TempDir()
	outputIn(t, dir, "tickshark", "simulate", "-o", ".", "--duration", "3s", "--desync", "altered", "--nat")
	messages := func(file string) (counts struct{ Messages map[string]int }) {
		out, _ := outputIn(t, dir, "tickshark", "check", "--format", "json", file)
		must(t, json.Unmarshal([]byte(out), &counts))
		return counts
	}
	outputIn(t, dir, "tickshark", "diff", "-w", "match.pcapng", "north.pcap")
	outputIn(t, dir, "tickshark", "diff", "-w", "all.pcapng", "--all-packets", "north.pcap")
	want, got := messages("north.pcap").Messages, messages("match.pcapng").Messages
	if got["lockstep"] != want["lockstep"] || got["board"]+got["atlas"] > 0 || want["board"] == 0 {
		t.Errorf("the evidence holds %v of %v", got, want)
	}
	if all, original := readPackets(t, filepath.Join(dir, "all.pcapng")), readPackets(t, filepath.Join(dir, "north.pcap")); len(all) != len(original) {
		t.Errorf("--all-packets keeps %d of %d packets", len(all), len(original))
	}
	if origins := bytes.Count(contentOf(t, dir, "match.pcapng"), []byte("[north.pcap frame ")); origins < want["lockstep"] {
		t.Errorf("%d of %d packets say where they came from", origins, want["lockstep"])
	}
}

func TestAHostileNameStaysTextInChromium(t *testing.T) {
	chromium, dir := toolNamed(t, "chromium"), unpackedFolder(t, "frozen-bubble/c-altered-fire")
	// The nick is as long as carol's, so the packets stay whole. A file's name has more room.
	const nick, file = `<xmp>`, `"'><img src=x id=hostile onerror=document.title='run'>.pcap`
	for from, to := range map[string]string{"carol.pcap": file, "dave.pcap": "dave.pcap"} {
		packets := readPackets(t, filepath.Join(dir, from))
		for i := range packets {
			p := &packets[i]
			p.Data = bytes.ReplaceAll(p.Data, []byte("carol"), []byte(nick))
			for _, header := range capture.Headers(p).Headers {
				if header.Name == "TCP" {
					clear(p.Data[header.Start+16:][:2]) // its checksum, which would now fail
				}
			}
		}
		writeFile(t, filepath.Join(dir, to), encodePackets(t, capture.NewPcapWriter, packets))
	}
	page, _ := outputIn(t, dir, "tickshark", "diff", "--format", "html", file, "dave.pcap")
	// The escaping must hold without the page's second defence.
	page = strings.Replace(page, "Content-Security-Policy", "ignored", 1)
	if err := os.WriteFile(filepath.Join(dir, "page.html"), []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom",
	}
	if os.Geteuid() == 0 { // Chromium refuses to sandbox root
		args = append(args, "--no-sandbox")
	}
	dom, problems := outputIn(t, dir, chromium, append(args, "file://"+filepath.Join(dir, "page.html"))...)
	document, err := html.Parse(strings.NewReader(dom))
	if err != nil {
		t.Fatal(err)
	}
	texts, elements := map[string]string{}, map[string]int{}
	for node := range document.Descendants() {
		switch node.Type {
		case html.TextNode:
			texts[node.Parent.Data] += node.Data
		case html.ElementNode:
			elements[node.Data]++
		}
	}
	if !strings.Contains(texts["h1"], nick+" sent") || !strings.Contains(texts["td"], file) {
		t.Errorf("the names are not there as text: the heading is %q\n%s", texts["h1"], problems)
	}
	if elements["xmp"] > 0 || elements["img"] != 1 || texts["title"] != "tickshark: desync" {
		t.Errorf("a name became markup: the title is %q, and the elements are %v", texts["title"], elements)
	}
}
