package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickshark/tickshark/tui/internal/emulator"
)

// BenchmarkTwoMillionPackets times the real program on a 200x50 terminal. The
// times include the terminal's own work, and waiting for the next frame.
func BenchmarkTwoMillionPackets(b *testing.B) {
	folder := b.TempDir()
	if output, err := tickshark(b, "simulate", "-o", folder, "--matches", "50", "--packets", "2000000", "--protocols", "lockstep").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	report := func(d time.Duration, name string) { b.ReportMetric(d.Seconds()*1000, "ms/"+name) }
	for b.Loop() {
		began := time.Now()
		terminal, err := emulator.Start(tickshark(b, "replay", filepath.Join(folder, "north.pcap")), 200, 50)
		if err != nil {
			b.Fatal(err)
		}
		c := console{b, terminal}
		c.after("", "reading")
		report(time.Since(began), "first-screen")
		report(c.slowKey("1ll2jj"), "key-while-reading")
		c.after("", "no desync found")
		report(time.Since(began), "read")

		report(c.slowKey("1lljj+-2jjG.,g"), "key")
		report(c.timelineKeyCost(), "key-CPU")
		c.after("/lockstep.word == 4 && lockstep.echo == 8\r", "so far")
		report(c.slowKey("1ll2"), "key-while-filtering")
		c.after("", "of 2,000,000 packets")

		time.Sleep(time.Second)
		const idle = 10 * time.Second
		before := c.cpuTime()
		time.Sleep(idle)
		b.ReportMetric(100*float64(c.cpuTime()-before)/float64(idle), "%CPU/idle")
		c.after("q", "").must(c.Wait())
		b.ReportMetric(float64(c.Command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "MB/peak")
		c.Close()
	}
}

// slowKey types keys in rounds, each followed by the help key, and returns the
// 95th percentile of the time until the help shows.
func (c console) slowKey(keys string) time.Duration {
	var times []time.Duration
	for len(times) < 20 {
		for _, key := range keys {
			began := time.Now()
			c.after(string(key)+"?", "esc back")
			times = append(times, time.Since(began))
			c.must(c.Type("?"))
			for strings.Contains(c.String(), "esc back") {
				time.Sleep(time.Millisecond)
			}
		}
	}
	slices.Sort(times)
	return times[(len(times)-1)*95/100]
}

// timelineKeyCost returns the CPU time of a key in the costliest view.
func (c console) timelineKeyCost() time.Duration {
	const keys = 40
	c.after("1", "a column is")
	before := c.cpuTime()
	for range keys {
		c.must(c.Type("l"))
		time.Sleep(100 * time.Millisecond)
	}
	return (c.cpuTime() - before) / keys
}

func (c console) cpuTime() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.Command.Process.Pid))
	for _, path := range threads {
		text, err := os.ReadFile(path)
		c.must(err)
		var running time.Duration
		_, err = fmt.Sscan(string(text), &running)
		c.must(err)
		total += running
	}
	if total == 0 {
		c.Skip("this kernel does not report CPU time by thread")
	}
	return total
}
