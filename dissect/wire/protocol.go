package wire

import (
	"errors"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// Protocol makes a [dissect.Protocol] of one function, which reads, names and
// places each field once. Recognition, framing, the display and the samples all
// follow from it. Each flow is a match between its two ends.
type Protocol struct {
	Name string // in lower case
	// Read reads one message. It is called again whenever someone looks at the
	// message, from any goroutine, so it must keep no state. After a failure every
	// read gives zero, and a loop over a count from the wire should end at [Reader.Err].
	Read  func(*Message)
	Order Order
	// With neither Transports nor Over, it runs on UDP.
	Transports []capture.Transport
	Over       []dissect.Layer
	// Port claims every flow that has it, and no other. Without one, a flow is
	// claimed once enough of its messages fit.
	Port uint16
	// Kinds lists what Read gives to [Message.Kind], for filters.
	Kinds []string
	// Secrets means that some text or bytes have a name such as "password". They
	// are then shown as stars; see [dissect.SecrecyOf].
	Secrets bool
}

// Info implements dissect.Protocol.
func (p Protocol) Info() dissect.Info {
	info := dissect.Info{
		Name: p.Name, Title: p.Name, Transports: p.Transports, Over: p.Over, Kinds: p.Kinds,
		Samples: true, OpenFields: true, Secrets: p.Secrets,
	}
	if len(p.Transports)+len(p.Over) == 0 {
		info.Transports = []capture.Transport{capture.UDP}
	}
	if len(p.Kinds) == 0 {
		info.Kinds = []string{defaultKind}
	}
	return info
}

// New implements dissect.Protocol.
func (p Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	if p.Name == "" || p.Read == nil {
		return nil, errors.New("a wire.Protocol needs a Name and a Read function")
	}
	return &dissector{Protocol: p, out: out, showSecrets: config.ShowSecrets}, nil
}

type dissector struct {
	Protocol
	out         dissect.Output
	showSecrets bool
	message     Message // reused
}

// A message that fits counts for one, and for one more with each byte that it was expected to have.
const (
	enoughEvidence = 8
	enoughAtLast   = 3
)

// Recognize implements dissect.Dissector.
func (d *dissector) Recognize(p dissect.Probe) dissect.Recognition {
	switch {
	case p.Forced, d.Port != 0 && (p.Flow.Ends[0].Port() == d.Port || p.Flow.Ends[1].Port() == d.Port):
		return dissect.Yes
	case d.Port != 0:
		return dissect.No
	}
	var (
		framers                 [2]framer
		fits, misfits, evidence int
	)
	for i := range p.Packets {
		packet := &p.Packets[i]
		framers[packet.From].feed(d, packet, func(m *Message) {
			if m.Err() != nil {
				misfits++
			} else {
				fits, evidence = fits+1, evidence+1+m.expected
			}
		})
	}
	switch {
	case 2*misfits > fits:
		return dissect.No
	case evidence >= enoughEvidence, p.Final && evidence >= enoughAtLast:
		return dissect.Yes
	}
	return dissect.Maybe
}

// Open implements dissect.Dissector.
func (d *dissector) Open(p dissect.Probe) dissect.Decoder {
	return &flow{dissector: d, link: d.out.Link(p.Flow)}
}

// maxStreamMessage bounds a message of a byte stream.
const maxStreamMessage = 1 << 20

// framer cuts one direction of a flow into messages.
type framer struct {
	pending []byte // of a byte stream
	needed  int    // the least length at which that could be a message
	// isLost means that no edge is known, so each segment is tried as a start.
	isLost bool
}

// feed calls found with each message that has been read, or has failed to.
func (f *framer) feed(d *dissector, p *dissect.Packet, found func(*Message)) {
	m := &d.message
	if !p.Flow.IsStream() {
		if !p.End {
			d.readWhole(m, p.Data, p.Channel)
			found(m)
		}
		return
	}
	if p.Gap {
		*f = framer{pending: f.pending[:0], isLost: true}
	}
	f.pending = append(f.pending, p.Data...)
	if len(f.pending) < f.needed {
		return
	}
	data := f.pending
	for f.needed = 0; len(data) > 0; data = data[m.offset:] {
		m.reset(New(data, d.Order), 0)
		d.Read(m)
		if m.offset == 0 {
			m.Failf("nothing was read")
		}
		if m.needed > len(data) && m.needed <= maxStreamMessage && !f.isLost {
			f.needed = m.needed
			break
		}
		if m.err != nil {
			found(m)
			data, f.isLost = nil, true
			break
		}
		m.data, f.isLost = data[:m.offset], false
		found(m)
	}
	f.pending = append(f.pending[:0], data...)
}

// readWhole leaves any failure in m.
func (p *Protocol) readWhole(m *Message, data []byte, channel uint8) {
	m.reset(New(data, p.Order), channel)
	p.Read(m)
	_ = m.Finish()
}

// isMarked reports whether bytes are one message that shows itself to be of the protocol.
func (p *Protocol) isMarked(data []byte) bool {
	var m Message
	p.readWhole(&m, data, 0)
	return m.err == nil && m.expected > 0
}

// flow decodes one conversation.
type flow struct {
	*dissector
	framers   [2]framer
	link      dissect.Link
	match     dissect.Match // nil until the first sample
	streams   []stream
	ticks     dissect.Unwrapper
	hasPeriod bool
	rematch   rematchWatch
}

// stream takes one named value of one side.
type stream struct {
	dissect.Stream
	from dissect.Side
	kind dissect.SampleKind
	name string
	// Of its latest message.
	frame int
	tick  int64
}

// Decode implements dissect.Decoder.
func (f *flow) Decode(p *dissect.Packet) {
	f.framers[p.From].feed(f.dissector, p, func(m *Message) { f.report(p, m) })
}

func (f *flow) report(p *dissect.Packet, m *Message) {
	if m.err != nil {
		if dissect.DecodeAll(f, p.Parts(m.offset, f.isMarked)) {
			return
		}
		f.out.Malformed(p.Place, m.err)
		f.out.Unread(p.Place, "a message that does not parse")
		return
	}
	shown := dissect.Message{Place: p.Place, Kind: m.kind, Data: m.data, Memo: uint64(m.Channel), View: (*view)(&f.Protocol)}
	if m.tickBits > 0 {
		shown.Tick, shown.HasTick = f.ticks.Unwrap(m.tick, m.tickBits), true
	}
	if len(m.samples) > 0 && f.match == nil {
		f.match = f.out.Match(dissect.MatchInfo{})
	}
	if f.match != nil && !f.hasPeriod && m.tickBits > 0 && m.tickBits < 63 {
		f.match.Update(dissect.MatchInfo{TickPeriod: 1 << m.tickBits})
		f.hasPeriod = true
	}
	f.link.Packet(p, m.data)
	for _, s := range m.samples {
		sample, to := dissect.Sample{Frame: p.Frame, Time: p.Time, Value: s.value}, f.streamOf(p.From, s)
		if s.kind != dissect.Setup {
			if to.frame != p.Frame {
				f.rematch.see(to.tick, shown.Tick, m.tick)
			}
			to.frame, to.tick = p.Frame, shown.Tick
			sample.Tick = f.ticks.Nearest(s.tick, m.tickBits)
			sample.Unsure = f.rematch.mayHaveRepeated(sample.Tick)
		}
		to.Add(sample)
	}
	if f.Secrets && !f.showSecrets {
		shown.Data = slices.Clone(m.data)
		mask(shown.Data, shown.Fields(), dissect.Public)
	}
	f.out.Message(shown)
}

func (f *flow) streamOf(from dissect.Side, s sample) *stream {
	at := slices.IndexFunc(f.streams, func(old stream) bool {
		return old.from == from && old.kind == s.kind && (s.kind != dissect.Setup || old.name == s.name)
	})
	if at < 0 {
		at = len(f.streams)
		info := dissect.StreamInfo{Kind: s.kind, From: from, Notation: dissect.Word()}
		if s.kind == dissect.Setup {
			info.Name = s.name
		}
		f.streams = append(f.streams, stream{Stream: f.match.Stream(f.link, info), from: from, kind: s.kind, name: s.name})
	}
	return &f.streams[at]
}

// Close implements dissect.Decoder.
func (f *flow) Close(capture.Time) {
	if f.match != nil {
		f.match.Close()
	}
}
