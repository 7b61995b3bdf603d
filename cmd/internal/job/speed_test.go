package job

import (
	"bytes"
	"context"
	"io"
	"testing"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/report"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/fixtures"
)

// simulated returns both peers' captures of lockstep matches that run side by side.
func simulated(t testing.TB, matches, packets int) [][]byte {
	var north, south bytes.Buffer
	scenario := fixtures.Scenario{Matches: matches, Packets: packets, Network: fixtures.Network{Delay: 4e6, Jitter: 2e6}}
	if _, err := scenario.Write(t.Context(), fixtures.Pair{North: &north, South: &south}, fixtures.Pair{}); err != nil {
		t.Fatal(err)
	}
	return [][]byte{north.Bytes(), south.Bytes()}
}

// work is what a command does with a Job on so many captures.
type work struct {
	name     string
	captures int
	run      func(context.Context, *Job) error
}

var (
	checking = work{"check", 1, func(ctx context.Context, j *Job) error {
		_, err := j.Summarise(ctx, nil)
		return err
	}}
	printing = work{"text", 1, func(ctx context.Context, j *Job) error {
		_, err := j.Play(ctx, report.NewTextStream(io.Discard, false, nil), 0)
		return err
	}}
	printingJSON = work{"json", 1, func(ctx context.Context, j *Job) error {
		_, err := j.Play(ctx, report.NewJSONStream(io.Discard), 0)
		return err
	}}
	diffing = work{"diff", 2, func(ctx context.Context, j *Job) error {
		j.Options.KeepSamples = analyze.AllSamples
		outcome, err := j.Run(ctx, analyze.Observer{})
		if err != nil {
			return err
		}
		return report.DiffText(io.Discard, false, outcome.Analysis.Result(), outcome.Summaries)
	}}
)

func (w work) on(t testing.TB, files [][]byte) {
	j, err := New(analyze.Options{}, func(text string) { t.Error(text) })
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	for i, file := range files[:w.captures] {
		source, err := capture.NewReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		j.Add(Capture{Name: string(rune('a' + i)), Source: source})
	}
	if err := w.run(t.Context(), j); err != nil {
		t.Fatal(err)
	}
}

func TestAPacketAllocatesNothing(t *testing.T) {
	const packets = 20_000
	short, long := simulated(t, 2, packets), simulated(t, 2, 3*packets)
	for _, w := range []work{checking, printing} {
		more := testing.AllocsPerRun(1, func() { w.on(t, long) }) - testing.AllocsPerRun(1, func() { w.on(t, short) })
		if more > 2*packets/1000 {
			t.Errorf("%s: %d more packets took %v more allocations", w.name, 2*packets, more)
		}
	}
}

// BenchmarkLockstep is for profiles; cmd/internal/bench measures whole commands.
func BenchmarkLockstep(b *testing.B) {
	const packets = 1_000_000
	files := simulated(b, 50, packets)
	for _, w := range []work{checking, printing, printingJSON, diffing} {
		b.Run(w.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w.on(b, files)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*packets*w.captures), "ns/packet")
		})
	}
}
