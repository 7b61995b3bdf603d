package describe_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/fixtures"
)

func simulated(t testing.TB, packets int) prototest.Capture {
	var file bytes.Buffer
	scenario := fixtures.Scenario{Seed: 1, Packets: packets, Network: fixtures.Network{Delay: 5 * time.Millisecond}}
	if _, err := scenario.Write(t.Context(), fixtures.Pair{North: &file}, fixtures.Pair{}); err != nil {
		t.Fatal(err)
	}
	return prototest.Parse(t, "north.pcap", file.Bytes())
}

func start(t testing.TB, options analyze.Options) *analyze.Capture {
	analysis, err := analyze.New(options)
	if err != nil {
		t.Fatal(err)
	}
	run, err := analysis.Capture("north.pcap")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestOrdinaryPacketsAllocateNothing(t *testing.T) {
	for name, c := range map[string]struct {
		prototest.Capture
		analyze.Options
	}{
		"lockstep": {simulated(t, 1200), shipped(t)},
		"protobuf": {prototest.Sample(t, "tug/kcp-message-sound/A.pcap"), load(t, "../../docs/examples/tug-kcp.yaml")},
		"json":     {prototest.Sample(t, "tug/ws-json-sound/A.pcap"), load(t, "../../docs/examples/tug-json.yaml")},
		"skirmish": {prototest.Sample(t, "own-protocol/skirmish-clean/a.pcap"), load(t, skirmishPath)},
	} {
		run, next := start(t, c.Options), 0
		feed := func() { run.Packet(&c.Packets[next]); next++ }
		for range len(c.Packets) / 2 {
			feed()
		}
		if allocations := testing.AllocsPerRun(len(c.Packets)/3, feed); allocations > 0 {
			t.Errorf("%s: %v allocations for each packet", name, allocations)
		}
	}
}

// BenchmarkLockstep runs the engine over one capture with the built-in
// dissector and with its description, as check and as replay do.
func BenchmarkLockstep(b *testing.B) {
	c := simulated(b, 100_000)
	var line []byte
	for _, job := range []struct {
		name     string
		observer analyze.Observer
	}{
		{"check", analyze.Observer{}},
		{"summaries", analyze.Observer{Message: func(m *dissect.Message) { line = m.AppendSummary(line[:0]) }}},
		{"fields", analyze.Observer{Message: func(m *dissect.Message) { m.Fields() }}},
	} {
		for i, options := range []analyze.Options{{}, load(b, "../../docs/examples/lockstep.yaml")} {
			b.Run(job.name+"/"+[]string{"built-in", "described"}[i], func(b *testing.B) {
				options.Observer = job.observer
				for b.Loop() {
					run := start(b, options)
					for i := range c.Packets {
						run.Packet(&c.Packets[i])
					}
					run.Close()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(c.Packets)), "ns/packet")
			})
		}
	}
}

// quiet is an Output that takes everything and does nothing.
type quiet struct{ dissect.Output }

func (quiet) Message(dissect.Message)               {}
func (quiet) Match(dissect.MatchInfo) dissect.Match { return quietMatch{} }
func (quiet) Link(*dissect.Flow) dissect.Link       { return notary{} }

type quietMatch struct{ notary }

func (quietMatch) Stream(dissect.Link, dissect.StreamInfo) dissect.Stream { return quietMatch{} }
func (quietMatch) Add(dissect.Sample)                                     {}

// BenchmarkEncodings decodes one input of Tug, without the engine.
func BenchmarkEncodings(b *testing.B) {
	for name, text := range map[string]string{
		"enet":          "03 01 2c010000 10 c1ff 0000",
		"json":          `{"player":1,"type":"input","tick":300,"pad":{"units":[],"aim":-63,"buttons":16}}`,
		"msgpack":       "84 a6706c61796572 01 a474797065 a5696e707574 a47469636b cd012c a3706164 83 a5756e697473 90 a361696d d0c1 a7627574746f6e73 10",
		"kcp-authority": "220d 08ac02 1208 0801 1204 0810 107d",
	} {
		b.Run(name, func(b *testing.B) {
			d, err := parse(b, readDoc(b, "examples/tug-"+name+".yaml")).New(quiet{}, dissect.Config{})
			if err != nil {
				b.Fatal(err)
			}
			p := packet(b, text)
			p.Flow = &dissect.Flow{}
			decoder := d.Open(dissect.Probe{Flow: p.Flow})
			b.ReportAllocs()
			for b.Loop() {
				decoder.Decode(&p)
			}
		})
	}
}
