//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cost is what a run of a program used.
type cost struct {
	cpu  time.Duration // user and system, of all threads
	peak float64       // resident memory, in MB
}

func (c cost) cpuText() string  { return fmt.Sprintf("%.2f s", c.cpu.Seconds()) }
func (c cost) peakText() string { return fmt.Sprintf("%.0f MB", c.peak) }

func (c cost) times(other cost) float64 { return float64(c.cpu) / float64(other.cpu) }

func costOf(state *os.ProcessState) cost {
	kibibytes := state.SysUsage().(*syscall.Rusage).Maxrss
	return cost{cpu: state.UserTime() + state.SystemTime(), peak: float64(kibibytes) * 1024 / 1e6}
}

// forgetOwnPeak gives back the benchmark's memory, since Linux starts a child's
// peak at its parent's.
func forgetOwnPeak() error {
	const resetPeak = "5"
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0)
}

// measure runs each command so many times, in turns, so that a busy spell of
// the machine falls on all alike. It returns the median CPU time and the
// highest peak of each.
func (b *bench) measure(ctx context.Context, runs int, commands ...[]string) ([]cost, error) {
	costs := make([]cost, len(commands))
	cpus := make([][]time.Duration, len(commands))
	for range runs {
		for i, args := range commands {
			c, err := b.runOnce(ctx, args)
			if err != nil {
				return nil, err
			}
			cpus[i], costs[i].peak = append(cpus[i], c.cpu), max(costs[i].peak, c.peak)
		}
	}
	for i := range costs {
		slices.Sort(cpus[i])
		costs[i].cpu = cpus[i][runs/2]
	}
	return costs, nil
}

// runOnce sends the program's output to /dev/null.
func (b *bench) runOnce(ctx context.Context, args []string) (cost, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && args[0] == b.tickshark && (exit.ExitCode() == 1 || exit.ExitCode() == 3) {
		err = nil // the status is a verdict
	}
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return costOf(cmd.ProcessState), nil
}
