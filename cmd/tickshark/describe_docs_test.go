package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	shellWord   = regexp.MustCompile(`'[^']*'|\S+`)
)

// TestGuides follows pages of the manual as a reader would. A block whose
// first line is "# NAME" is a file. In a console block, each line after a
// command must be part of its output, however that is wrapped.
func TestGuides(t *testing.T) {
	for name, samples := range map[string]string{
		"captures.md": "doom/altered", "unknown-game.md": "unknown/relayed", "logs.md": "", "ci.md": "",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if samples != "" {
				must(t, os.CopyFS(dir, os.DirFS(filepath.Join(capturesDir, samples))))
			}
			followPage(t, dir, filepath.Join("../../docs/guide", name))
		})
	}
}

func TestReadme(t *testing.T) {
	followPage(t, "../..", "../../README.md")
}

func followPage(t *testing.T, dir, page string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(string(contentOf(t, page)), -1) {
		title, _, _ := strings.Cut(block[2], "\n")
		if block[1] == "console" {
			followConsole(t, dir, block[2])
		} else if name, isFile := strings.CutPrefix(title, "# "); isFile {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(block[2]), 0o666))
		}
	}
}

func followConsole(t *testing.T, dir, block string) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var output string
	for line := range strings.Lines(block) {
		if typed, ok := strings.CutPrefix(line, "$ tickshark "); ok {
			args := shellWord.FindAllString(typed, -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'")
			}
			result := runToEnd(t, command(t, dir, args...))
			output = oneLine(result.stderr + result.stdout)
		} else if want := oneLine(strings.TrimPrefix(line, "...")); !strings.Contains(output, want) {
			t.Errorf("the manual shows %q, and the output is %.1000q", want, output)
		}
	}
}
