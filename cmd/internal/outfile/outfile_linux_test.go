package outfile

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func fill(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	output := Output{Path: filepath.Join(dir, "old"), Force: true}
	must(t, output.Write(t.Context(), fill("precious")))

	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	tooLarge := output.Write(t.Context(), fill(strings.Repeat("x", 2<<20)))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	interrupted := output.Write(ended, fill("new"))

	for _, err := range []error{tooLarge, interrupted} {
		if err == nil || !strings.Contains(err.Error(), output.Path) {
			t.Errorf("got %v, want an error that names the file", err)
		}
	}
	content, err := os.ReadFile(output.Path)
	must(t, err)
	if entries, _ := os.ReadDir(dir); string(content) != "precious" || len(entries) != 1 {
		t.Errorf("the file holds %.20q, among %v", content, entries)
	}
}

func TestAPrivateFileIsItsCallersAlone(t *testing.T) {
	owner := os.Geteuid()
	if owner == 0 {
		owner = 1234
	}
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "1234")
	path := filepath.Join(t.TempDir(), "capture")
	must(t, os.WriteFile(path, nil, 0o644))
	must(t, Output{Path: path, IsPrivate: true}.Write(t.Context(), fill("packets")))
	info, err := os.Stat(path)
	must(t, err)
	if got := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode() != 0o600 || got != owner {
		t.Errorf("mode %v and owner %d, want 0600 and %d", info.Mode(), got, owner)
	}
}
