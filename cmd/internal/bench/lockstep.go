//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

const sideBySide = 50

// simulate returns both peers' captures of matches that run side by side.
func (b *bench) simulate(ctx context.Context, packets, matches int) (north, south string, err error) {
	dir := filepath.Join(b.dir, fmt.Sprintf("lockstep-%d-%d", packets, matches))
	if _, err = os.Stat(dir); err != nil {
		_, err = output(ctx, b.tickshark, "simulate", "-o", dir+".part", "--protocols", "lockstep",
			"--matches", strconv.Itoa(matches), "--packets", strconv.Itoa(packets))
		if err == nil {
			err = os.Rename(dir+".part", dir)
		}
	}
	return filepath.Join(dir, "north.pcap"), filepath.Join(dir, "south.pcap"), err
}

// lockstep measures the jobs that have targets.
func (b *bench) lockstep(ctx context.Context) error {
	north, south, err := b.simulate(ctx, b.packets, sideBySide)
	if err != nil {
		return err
	}
	long, _, err := b.simulate(ctx, 10*b.packets, sideBySide)
	if err != nil {
		return err
	}
	if _, err := output(ctx, b.tickshark, "diff", north, south); err != nil {
		return fmt.Errorf("the peers should agree: %w", err)
	}
	var skim, dump, check, checkBoth, checkLong, text, lines, diff cost
	description := filepath.Join(b.checkout, describedLockstep)
	jobs := []struct {
		title string
		cost  *cost
		args  []string
	}{
		{"`tcpdump -nr FILE 'port 1'`", &skim, []string{"tcpdump", "-nr", north, "port 1"}},
		{"`check FILE`", &check, []string{b.tickshark, "check", north}},
		{"`check`, the protocol given by `--describe`", nil, []string{b.tickshark, "check", "--describe", description, north}},
		{"`check`, ten times the packets", &checkLong, []string{b.tickshark, "check", long}},
		{"`check A B`", &checkBoth, []string{b.tickshark, "check", north, south}},
		{"`diff A B`", &diff, []string{b.tickshark, "diff", north, south}},
		{"`tcpdump -nr FILE`", &dump, []string{"tcpdump", "-nr", north}},
		{"`replay --format text FILE`", &text, []string{b.tickshark, "replay", "--format", "text", north}},
		{"`replay --format json FILE`", &lines, []string{b.tickshark, "replay", "--format", "json", north}},
	}
	var commands [][]string
	for _, job := range jobs {
		commands = append(commands, job.args)
	}
	// The first jobs are so short that one busy spell of the machine could cover a few runs.
	const short, timesAsOften = 2, 9
	shortCosts, err := b.measure(ctx, timesAsOften*b.runs, commands[:short]...)
	if err != nil {
		return err
	}
	longCosts, err := b.measure(ctx, b.runs, commands[short:]...)
	if err != nil {
		return err
	}
	costs := slices.Concat(shortCosts, longCosts)
	printHeadings("Job, on "+humanize.Comma(int64(b.packets))+" packets a file", "CPU", "Peak memory")
	for i, job := range jobs {
		printRow(job.title, costs[i].cpuText(), costs[i].peakText())
		if job.cost != nil {
			*job.cost = costs[i]
		}
	}
	lua, err := b.tshark(ctx, north)
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return err
	}

	printHeadings("Target", "Measured", "")
	printRatio("`check`: at most 2.5 times the CPU of `tcpdump -nr FILE 'port 1'`", check.times(skim), 2.5)
	if lua.cpu > 0 {
		printRow("`check`: over 100 times as fast as tshark with Lua", fmt.Sprintf("%.0f times", lua.times(check)), outcome(lua.times(check) > 100))
	}
	printRatio("`replay --format text`: at most 0.25 times the CPU of `tcpdump -nr FILE`", text.times(dump), 0.25)
	printRatio("`replay --format json`: at most the CPU of `tcpdump -nr FILE`", lines.times(dump), 1)
	printRatio("`diff`: at most 3 times the CPU of `check` on both files", diff.times(checkBoth), 3)
	printRow("`diff`: under 200 MB", diff.peakText(), outcome(diff.peak < 200))
	printRatio("`check` on ten times the packets: at most 11 times the CPU", checkLong.times(check), 11)
	printRow("`check` on ten times the packets: under 64 MB", checkLong.peakText(), outcome(checkLong.peak < 64))
	return nil
}

// tshark prints the row of Wireshark with a Lua dissector. It runs once, since
// it takes about a minute.
func (b *bench) tshark(ctx context.Context, file string) (cost, error) {
	script := filepath.Join(b.checkout, "cmd", "internal", "bench", "lockstep.lua")
	args := []string{"tshark", "-n", "-X", "lua_script:" + script, "-T", "fields", "-e", "lockstep.word", "-e", "lockstep.signum", "-r", file}
	fields, err := output(ctx, append(args, "-c", "1")...)
	if err != nil {
		return cost{}, err
	}
	if fields == "" {
		return cost{}, errors.New("tshark did not run the Lua dissector")
	}
	c, err := b.runOnce(ctx, args)
	if err == nil {
		printRow("`tshark -T fields` with a Lua dissector", c.cpuText(), c.peakText())
	}
	return c, err
}
