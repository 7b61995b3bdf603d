package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/capture"
)

// ran is what a command left behind.
type ran struct {
	status         int
	stdout, stderr string
}

// command prepares the real command in a folder. It is killed if it outlives the test.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "tickshark", args...)
	cmd.Dir = dir
	return cmd
}

// runToEnd runs a command, and collects whichever of its outputs is not taken.
func runToEnd(t *testing.T, cmd *exec.Cmd) ran {
	t.Helper()
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	status, err := statusOf(cmd.Run())
	must(t, err)
	return ran{status: status, stdout: stdout.String(), stderr: stderr.String()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpacked returns a new folder with the files of a folder of sample captures.
func unpacked(t *testing.T, folder string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, unpack(filepath.Join(capturesDir, folder), dir))
	return dir
}

// readPackets fails unless the file is whole.
func readPackets(t *testing.T, path string) []capture.Packet {
	t.Helper()
	source, err := capture.Open(path)
	must(t, err)
	defer source.Close()
	var packets []capture.Packet
	for {
		var p capture.Packet
		err := source.Next(&p)
		if errors.Is(err, io.EOF) {
			return packets
		}
		must(t, err)
		p.Data = bytes.Clone(p.Data)
		packets = append(packets, p)
	}
}

func encodePackets(t *testing.T, newWriter func(io.Writer) *capture.Writer, packets []capture.Packet) []byte {
	t.Helper()
	var file bytes.Buffer
	w := newWriter(&file)
	for i := range packets {
		must(t, w.Write(&packets[i]))
	}
	must(t, w.Close())
	return file.Bytes()
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o666))
}
