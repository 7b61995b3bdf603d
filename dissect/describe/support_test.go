package describe_test

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe"
)

var (
	north = netip.MustParseAddrPort("192.0.2.10:7000")
	south = netip.MustParseAddrPort("192.0.2.20:7001")
)

func parse(t testing.TB, text string) dissect.Protocol {
	t.Helper()
	p, err := describe.Parse("../../docs/examples/game.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// transcript is a dissect.Output that writes what it is told as the manual does.
type transcript struct {
	dissect.Output // the rest is never called
	t              testing.TB
	decoder        dissect.Decoder
	flow           *dissect.Flow
	lines, samples []string
	frames         int
	measured       []string
	fields         []dissect.Field // of the last message
	data           []byte          // likewise
	parts          []dissect.Part  // of the last sample
}

// open starts a flow of the protocol, as --decode-as does.
func open(t testing.TB, p dissect.Protocol) *transcript { return openWith(t, p, dissect.Config{}) }

func openWith(t testing.TB, p dissect.Protocol, config dissect.Config) *transcript {
	tr := &transcript{t: t, flow: &dissect.Flow{Protocol: p.Info().Name, Ends: [2]netip.AddrPort{north, south}}}
	if info := p.Info(); len(info.Transports) > 0 {
		tr.flow.Transport = info.Transports[0]
	} else {
		tr.flow.Transport, tr.flow.Over = capture.UDP, info.Over[0]
	}
	d, err := p.New(tr, config)
	if err != nil {
		t.Fatal(err)
	}
	tr.decoder = d.Open(dissect.Probe{Flow: tr.flow, Forced: true})
	return tr
}

// packet reads JSON, or else hex. A < before it sends it the other way, and a ~ after a gap.
func packet(t testing.TB, text string) (p dissect.Packet) {
	t.Helper()
	text, isReply := strings.CutPrefix(text, "<")
	if isReply {
		p.From = 1
	}
	text, p.Gap = strings.CutPrefix(text, "~")
	if text = strings.TrimSpace(text); strings.ContainsAny(text, `{["`) {
		p.Data = []byte(text)
	} else {
		p.Data = unhex(t, text)
	}
	return p
}

// samplesOf plays packets, and returns what is compared, doubted or warned of.
func samplesOf(t testing.TB, layout string, packets ...string) (lines []string) {
	t.Helper()
	flow := open(t, parse(t, "protocol: game\n"+layout))
	for _, text := range packets {
		lines = append(lines, flow.send(packet(t, text))...)
	}
	flow.samples = nil
	flow.decoder.Close(1)
	lines = append(lines, flow.samples...)
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.ContainsAny(line[:1], "=?!") })
}

func (tr *transcript) send(p dissect.Packet) []string {
	tr.lines, tr.samples = nil, nil
	p.Flow, p.Time = tr.flow, max(p.Time, 1)
	if tr.frames++; p.Frame == 0 {
		p.Frame = tr.frames
	}
	tr.decoder.Decode(&p)
	return append(tr.lines, tr.samples...)
}

func (tr *transcript) Message(m dissect.Message) {
	tr.lines, tr.fields = append(tr.lines, m.Kind+": "+m.Summary()), m.Fields()
	tr.data = append(tr.data[:0], m.Data...)
	var check func([]dissect.Field)
	check = func(fields []dissect.Field) {
		for _, f := range fields {
			if f.Offset < 0 || f.Bits < 0 || f.Offset+f.Bits > 8*len(m.Data) {
				tr.t.Errorf("field %q covers bits %d+%d of %d bytes", f.Name, f.Offset, f.Bits, len(m.Data))
			}
			check(f.Children)
		}
	}
	check(tr.fields)
}

func (tr *transcript) Alert(_ dissect.Place, kind dissect.AlertType, text string) {
	tr.lines = append(tr.lines, "! "+kind.Code+": "+text)
}

func (tr *transcript) Malformed(at dissect.Place, err error) {
	tr.Alert(at, dissect.AlertType{Code: tr.flow.Protocol + ".malformed"}, err.Error())
}

func (tr *transcript) Host(h dissect.Host) {
	tr.samples = append(tr.samples, "= "+h.Address.String()+" is "+h.Name)
}

func (tr *transcript) Unread(_ dissect.Place, reason string) {
	tr.samples = append(tr.samples, "? "+reason)
}

func (tr *transcript) Measure(_ dissect.Place, m dissect.Metric, value float64) {
	tr.measured = append(tr.measured, fmt.Sprintf("%s %.4g %s", m.Name, value, m.Unit))
}

func (tr *transcript) Match(dissect.MatchInfo) dissect.Match { return notary{transcript: tr} }
func (tr *transcript) Link(*dissect.Flow) dissect.Link       { return notary{} }

// notary is the transcript's match, link and stream.
type notary struct {
	*transcript
	info dissect.StreamInfo
}

func (notary) Packet(*dissect.Packet, []byte)       {}
func (notary) Reply(*dissect.Packet, time.Duration) {}
func (notary) Update(dissect.MatchInfo)             {}
func (notary) Name(string, string)                  {}
func (notary) Close()                               {}
func (notary) Contradict(dissect.Sample, string)    {}
func (notary) CutOff(int64, string)                 {}

func (n notary) Stream(_ dissect.Link, info dissect.StreamInfo) dissect.Stream {
	return notary{n.transcript, info}
}

func (n notary) Add(s dissect.Sample) {
	line := []string{"input", "echo", "state", "setup " + n.info.Name, "mismatch"}[n.info.Kind]
	if n.info.Relayed {
		line = "relayed " + line
	}
	if n.info.Player != "" {
		line += " of player " + n.info.Player
	}
	if n.info.Kind != dissect.Setup {
		line += fmt.Sprint(" at tick ", s.Tick)
	}
	if n.info.Kind == dissect.Mismatch {
		n.samples = append(n.samples, "= "+line+map[bool]string{true: " or before"}[s.AfterGap])
		return
	}
	if s.Unknown != nil {
		line += fmt.Sprintf(" (unknown: %x)", s.Unknown)
	}
	if n.parts = n.info.Notation.Split(s.Value); len(n.parts) == 0 {
		n.t.Errorf("%s has no parts, so it could never differ", line)
	}
	n.samples = append(n.samples, "= "+line+": "+n.info.Notation.Format(s.Value))
}
