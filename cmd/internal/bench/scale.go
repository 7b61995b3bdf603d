//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

// scale measures how diff's cost grows with the matches and the peers.
func (b *bench) scale(ctx context.Context) error {
	doom, _ := filepath.Glob(filepath.Join(b.checkout, "fixtures", "captures", "doom", "altered", "*.pcap*"))
	north, south, err := b.simulate(ctx, b.packets, 1)
	if err != nil {
		return err
	}
	titles := []string{"`diff` of a Doom match in three captures", "`check A B`, one lockstep match", "`diff A B`, the same"}
	commands := [][]string{append([]string{b.tickshark, "diff"}, doom...), {b.tickshark, "check", north, south}, {b.tickshark, "diff", north, south}}
	for _, job := range []struct {
		title string
		duels
	}{
		{"40 matches on one port, 19,200 packets", duels{matches: 40, players: 2, ticks: 60, viaServer: true}},
		{"400 matches on one port", duels{matches: 400, players: 2, ticks: 60, viaServer: true}},
		{"250,000 described matches of 8 packets", duels{matches: 250_000, players: 2, ticks: 2}},
		{"A mesh of 16 peers for 600 ticks", duels{matches: 1, players: 16, ticks: 600}},
		{"The same, with one checksum differing from tick 30", duels{matches: 1, players: 16, ticks: 600, divergeAt: 30}},
		{"A mesh of 32 peers, which has 4.1 times the packets", duels{matches: 1, players: 32, ticks: 600}},
		{"250,000 lockstep matches of 4 packets", duels{matches: 250_000, players: 2, ticks: 2, lockstep: apart}},
		{"The same, as rematches on one flow", duels{matches: 250_000, players: 2, ticks: 2, lockstep: onOneFlow}},
	} {
		paths, err := job.write(b.dir)
		if err != nil {
			return err
		}
		command := append([]string{b.tickshark, "diff"}, paths...)
		if job.lockstep == "" {
			command = append(command, "--describe", filepath.Join(b.checkout, "cmd", "internal", "bench", "duel.yaml"))
		}
		titles, commands = append(titles, job.title), append(commands, command)
	}
	costs, err := b.measure(ctx, b.runs, commands...)
	if err != nil {
		return err
	}
	printHeadings("Job", "CPU", "Peak memory")
	for i, title := range titles {
		printRow(title, costs[i].cpuText(), costs[i].peakText())
	}
	doomDiff, check, diff, crowd, sound, diverging := costs[0], costs[1], costs[2], costs[3], costs[6], costs[7]
	printHeadings("Target", "Measured", "")
	printRatio("One match: `diff` at most 3 times the CPU of `check`", diff.times(check), 3)
	printRow("One match: under 200 MB", diff.peakText(), outcome(diff.peak < 200))
	printRatio("40 matches on one port: at most 10 times the Doom match", crowd.times(doomDiff), 10)
	for _, many := range []struct {
		title string
		cost
	}{{"lockstep matches", costs[9]}, {"rematches", costs[10]}, {"described matches", costs[5]}} {
		printRow("250,000 "+many.title+": under 5 s", many.cpuText(), outcome(many.cpu < 5*time.Second))
	}
	printRatio("A checksum that goes on differing: at most twice a sound match", diverging.times(sound), 2)
	return nil
}

func printRatio(target string, measured, most float64) {
	printRow(target, fmt.Sprintf("%.2f times", measured), outcome(measured <= most))
}
