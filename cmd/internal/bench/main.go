//go:build linux

// Bench measures tickshark beside tcpdump and tshark, on captures that it
// generates, and prints the tables of docs/performance.md. Run it in a checkout:
//
//	go run ./cmd/internal/bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is the state of one run.
type bench struct {
	dir       string // for the program and the captures
	checkout  string
	tickshark string
	packets   int
	runs      int
}

var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"lockstep", (*bench).lockstep},
	{"scale", (*bench).scale},
	{"protocols", (*bench).protocols},
	{"transports", (*bench).transports},
	{"infer", (*bench).infer},
	{"soak", (*bench).soak},
	{"logs", (*bench).logs},
	{"follow", (*bench).follow},
	{"live", (*bench).live},
}

func main() {
	var b bench
	flag.StringVar(&b.dir, "dir", "", "keep the captures in this `folder`, and reuse those that are there")
	flag.IntVar(&b.packets, "packets", 2_000_000, "packets in each lockstep capture")
	flag.IntVar(&b.runs, "runs", 5, "runs of each job")
	only := flag.String("only", "lockstep,scale,protocols,transports,infer,soak,follow,logs,live", "the `parts` to run")
	inside := flag.Bool(insideFlag, false, "set by the live part, when it starts itself in a network namespace")
	play := flag.String(playFlag, "", "set by the follow part: a capture to play in a network namespace")
	playAt := flag.Int64(playAtFlag, 0, "when to begin it, in nanoseconds since 1970")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case *inside:
		err = b.liveInside(ctx)
	case *play != "":
		err = playInside(ctx, *play, time.Unix(0, *playAt))
	default:
		err = b.run(ctx, strings.Split(*only, ","))
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, names []string) (err error) {
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "tickshark-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	if b.checkout, err = output(ctx, "go", "list", "-m", "-f", "{{.Dir}}"); err != nil {
		return err
	}
	b.tickshark = filepath.Join(b.dir, "tickshark")
	if _, err := output(ctx, "go", "build", "-o", b.tickshark, filepath.Join(b.checkout, "cmd", "tickshark")); err != nil {
		return err
	}
	fmt.Println(machine(ctx))
	for _, part := range parts {
		if !slices.Contains(names, part.name) {
			continue
		}
		if err := forgetOwnPeak(); err != nil {
			return err
		}
		if err := part.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// output runs a program and returns what it printed.
func output(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func machine(ctx context.Context) string {
	cpus, _ := os.ReadFile("/proc/cpuinfo") // the name is then left out
	_, model, _ := strings.Cut(string(cpus), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	facts := []string{fmt.Sprintf("%s, %d cores", model, runtime.NumCPU()), runtime.Version()}
	for _, tool := range []string{"tcpdump", "tshark"} {
		if text, err := output(ctx, tool, "--version"); err == nil {
			facts = append(facts, tool+" "+regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(text))
		}
	}
	return strings.Join(facts, "; ")
}

func printHeadings(headings ...string) {
	fmt.Println()
	printRow(headings...)
	fmt.Println(strings.Repeat("|---", len(headings)) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func outcome(isMet bool) string {
	if isMet {
		return "met"
	}
	return "**missed**"
}
