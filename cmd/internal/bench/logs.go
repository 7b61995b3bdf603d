//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	dumpBytes   = 200e6
	loggedRows  = 1_000_000
	manyPeers   = 16
	logMemoryMB = 100
)

// logs measures diff on logs that differ near their end.
func (b *bench) logs(ctx context.Context) error {
	var commands [][]string
	for _, job := range []struct {
		name  string
		peers int
		write func(w *bufio.Writer, peer int)
	}{{"dump-%d.jsonl", 2, writeDump}, {"rows-%d.csv", manyPeers, writeTable}, {"rows-%d.jsonl", 2, writeObjects}, {"world-%d.txt", 2, writeOutline}} {
		var paths []string
		for peer := range job.peers {
			paths = append(paths, filepath.Join(b.dir, fmt.Sprintf(job.name, peer)))
			if err := writeLog(paths[peer], func(w *bufio.Writer) { job.write(w, peer) }); err != nil {
				return err
			}
		}
		commands = append(commands, append([]string{b.tickshark, "diff"}, paths...))
	}
	md5sum := append([]string{"md5sum"}, commands[0][2:]...)
	costs, err := b.measure(ctx, b.runs, md5sum, commands[0], commands[1][:4], commands[2], commands[1], slices.Insert(commands[3], 2, "--snapshot"))
	if err != nil {
		return err
	}
	sum, dumps, tables, objects, many, outlines := costs[0], costs[1], costs[2], costs[3], costs[4], costs[5]
	printHeadings("`diff` of", "CPU", "Memory", "Target", "")
	printRow("Two JSON Lines dumps of 200 MB", dumps.cpuText(), dumps.peakText(), fmt.Sprintf("2 times `md5sum`, and 100 MB: %.1f times", dumps.times(sum)), outcome(dumps.times(sum) <= 2 && dumps.peak < logMemoryMB))
	printRow("Two tables of a million rows", tables.cpuText(), tables.peakText(), "100 MB", outcome(tables.peak < logMemoryMB))
	printRow("The same as JSON Lines", objects.cpuText(), objects.peakText(), fmt.Sprintf("2 times the tables, and 100 MB: %.1f times", objects.times(tables)), outcome(objects.times(tables) <= 2 && objects.peak < logMemoryMB))
	printRow("16 such tables", many.cpuText(), many.peakText(), fmt.Sprintf("8 times two: %.1f times", many.times(tables)), outcome(many.times(tables) <= manyPeers/2))
	printRow("Two indented dumps of one tick, of 40 MB", outlines.cpuText(), outlines.peakText(), "", "")
	return nil
}

// writeLog keeps a file that is there already.
func writeLog(path string, write func(*bufio.Writer)) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	write(w)
	return w.Flush()
}

// writeDump writes 200 units a tick. Peer 1 has one float off by 1 ULP near the end.
func writeDump(w *bufio.Writer, peer int) {
	random := rand.New(rand.NewPCG(1, 2))
	var line []byte
	for tick, size, isPlanted := 0, 0, false; size < dumpBytes; tick++ {
		line = fmt.Appendf(line[:0], `{"tick":%d,"rng":%d,"units":[`, tick, random.Uint32())
		for id := range 200 {
			x := 1000 * random.Float32()
			if peer == 1 && id == 107 && size > 0.99*dumpBytes && !isPlanted {
				x, isPlanted = math.Nextafter32(x, 2000), true
			}
			line = strconv.AppendInt(append(line, `{"id":`...), int64(id), 10)
			line = strconv.AppendFloat(append(line, `,"kind":"tank","pos":{"x":`...), float64(x), 'f', -1, 32)
			line = strconv.AppendFloat(append(line, `,"y":`...), float64(1000*random.Float32()), 'f', -1, 32)
			line = append(line, `},"hp":200},`...)
		}
		line = append(line[:len(line)-1], "]}\n"...)
		n, _ := w.Write(line) // Flush reports the error
		size += n
	}
}

func writeTable(w *bufio.Writer, peer int) {
	fmt.Fprintln(w, "tick,player,input,checksum")
	writeRows(w, peer, "%d,%d,0x%04x,%08x\n")
}

func writeObjects(w *bufio.Writer, peer int) {
	writeRows(w, peer, `{"tick": %d, "player": %d, "input": "0x%04x", "checksum": "%08x"}`+"\n")
}

// writeRows writes two players' rows. The checksums of peer 1 differ in the last hundredth.
func writeRows(w *bufio.Writer, peer int, format string) {
	random := rand.New(rand.NewPCG(3, 4))
	for tick := range loggedRows / 2 {
		checksum := random.Uint32()
		if peer == 1 && 2*tick > 0.99*loggedRows {
			checksum++
		}
		for player := range 2 {
			fmt.Fprintf(w, format, tick, player, random.IntN(64), checksum)
		}
	}
}

// writeOutline writes entities with components, some of which hold JSON that starts again at column 0.
func writeOutline(w *bufio.Writer, peer int) {
	random := rand.New(rand.NewPCG(5, 6))
	fmt.Fprintln(w, "entities:")
	for id := range 200_000 {
		hitpoints := 200
		if peer == 1 && id == 150_000 {
			hitpoints--
		}
		fmt.Fprintf(w, "- id: %d\n  Position:\n    in world: true\n    x: %.5f\n    z: %.5f\n    anchor: \"upright\"\n", id, 1000*random.Float32(), 1000*random.Float32())
		fmt.Fprintf(w, "  Health:\n    comp: {\n  \"hitpoints\": %d,\n  \"regenRate\": 0,\n  \"state\": \"INDIVIDUAL.IDLE\"\n}\n\n", hitpoints)
	}
}
