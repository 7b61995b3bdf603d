//go:build unix

// Screenshot runs a program in a terminal and saves its screen as a PNG.
//
//	go run ./tui/internal/screenshot [-size 80x24] [-light] STEP... -- COMMAND...
//
// A step is type:KEYS (with Go escapes), await:TEXT, sleep:DURATION or
// save:FILE. A file that does not end in .png gets the screen as text.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickshark/tickshark/tui/internal/emulator"
)

var (
	size    = flag.String("size", "80x24", "columns and rows")
	isLight = flag.Bool("light", false, "use a light terminal")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	var columns, rows int
	split := slices.Index(args, "--")
	if _, err := fmt.Sscanf(*size, "%dx%d", &columns, &rows); err != nil || split < 0 || split == len(args)-1 {
		return errors.New("usage: screenshot [-size 80x24] [-light] STEP... -- COMMAND")
	}
	command := exec.Command(args[split+1], args[split+2:]...)
	command.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "CI=")
	terminal, err := emulator.Start(command, columns, rows)
	if err != nil {
		return err
	}
	defer terminal.Close()
	for _, step := range args[:split] {
		if err := take(terminal, step); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return nil
}

func take(terminal *emulator.Terminal, step string) error {
	const settle = 400 * time.Millisecond
	switch verb, argument, _ := strings.Cut(step, ":"); verb {
	case "await":
		return terminal.Await(argument)
	case "type":
		keys, err := strconv.Unquote(`"` + argument + `"`)
		if err != nil {
			return err
		}
		defer time.Sleep(settle)
		return terminal.Type(keys)
	case "sleep":
		pause, err := time.ParseDuration(argument)
		time.Sleep(pause)
		return err
	case "save":
		return save(terminal, argument)
	}
	return errors.New("unknown step")
}

func save(terminal *emulator.Terminal, path string) error {
	if !strings.HasSuffix(path, ".png") {
		return os.WriteFile(path, []byte(terminal.String()), 0o666)
	}
	picture, err := paint(terminal, *isLight)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
