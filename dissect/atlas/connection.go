package atlas

import (
	"fmt"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/atlas/internal/schema"
	"github.com/tickshark/tickshark/dissect/value"
)

const (
	// Once all connections together hold maxMemory, each may hold only fairShare.
	maxMemory = 192 << 20
	fairShare = 32 << 10

	untypedKind = "object"
	maxKindSize = 64
	maxKinds    = 4096
	maxFindings = 1024
)

// connection decodes a TCP connection.
type connection struct {
	*dissector
	info    *dissect.Flow
	hosts   *hostPair
	streams [2]stream
	terms   terms
	trial   trial
	held    int // its part of dissector.memory

	calls             pending[call]
	answered, ignored int
	forms             [2]forms
}

// call identifies a numbered request.
type call struct {
	from     dissect.Side
	serialno int64
}

// message is a map that a stream has read.
type message struct {
	dissect.Place
	codec      codec.Codec
	data       []byte
	misreading codec.Misreading

	searcher *codec.Reader // that found it in a search, if one did
	lostBy   string        // on the first one found: why there was a search
	skipped  int
}

func (d *dissector) openConnection(probe dissect.Probe) *connection {
	c := &connection{dissector: d, info: probe.Flow, hosts: d.join(probe.Flow)}
	c.streams = [2]stream{{connection: c}, {connection: c}}
	c.hosts.open(c)
	d.tellFlaws(probe.Packets[0].Place)
	return c
}

// tellFlaws reports what is wrong with the definitions, where they are first needed.
func (d *dissector) tellFlaws(at dissect.Place) {
	for _, flaw := range d.types.Flaws {
		d.tell(at, flaw)
	}
	d.types.Flaws = nil
}

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	c.settleIfOld(p.Time)
	c.streams[p.From].take(p)
	c.countMemory()
	if c.memory > maxMemory && c.held > fairShare {
		c.freeMemory()
	}
}

func (c *connection) countMemory() {
	held := c.trial.size
	for i := range c.streams {
		for _, r := range c.streams[i].readers {
			held += r.Memory()
		}
	}
	c.memory, c.held = c.memory+held-c.held, held
}

func (c *connection) freeMemory() {
	c.settle()
	for i := range c.streams {
		s := &c.streams[i]
		if size := s.unfinished(); size > 0 {
			c.out.Alert(s.at, limitAlert, fmt.Sprintf("unfinished messages fill the limit of %d MB; this one is given up after %d bytes", maxMemory>>20, size))
		}
		for _, r := range s.readers {
			if r.Unread() > 0 {
				s.search("a message that was given up")
				s.lostFrame = s.at.Frame
			}
			r.Shrink()
		}
	}
	c.countMemory()
}

func (c *connection) report(m message, root *value.Value) {
	if m.codec == codec.Bach && c.terms.choice == "" && m.data[1] == '\n' { // only Python indents
		m.codec = codec.BachBeta2
	}
	c.streams[m.From].codec = m.codec
	if m.lostBy != "" {
		c.out.Alert(m.Place, resyncAlert, fmt.Sprintf("after %s, reading picks up at this %s message; %d bytes were skipped", m.lostBy, m.codec, m.skipped))
	}
	o := object.Of(root)
	kind := c.kindOf(o)
	notes := memo{codec: m.codec, isMasked: c.hide}
	asked, isReply := c.pair(m.Place, o, kind.isError)
	if isReply {
		notes.requestFrame, notes.latency = asked.Frame, m.Time.Sub(asked.Time)
	}
	c.out.Message(dissect.Message{Place: m.Place, Kind: kind.name, Data: m.data, Memo: notes.pack(), View: operationView{}})

	if o.Serialno != 0 {
		// Old servers number all that they send, news and replies too.
		isNews := o.Refno != 0 || kind.isInfo
		c.calls.add(c.out, request[call]{Place: m.Place, key: call{m.From, o.Serialno}, kind: kind.name, excused: isNews})
	}
	if kind.isError {
		c.out.Alert(m.Place, errorAlert, errorText(m.Place, o, asked, isReply))
	}
	if m.misreading.Count > 0 && m.codec != codec.BachBeta2 && m.codec != codec.Binary1 {
		c.out.Alert(m.Place, misreadAlert, misreadText(m))
	}
	c.inspect(m.Place, o)
}

// operationKind is what follows from the name of an operation's type.
type operationKind struct {
	name            string
	isError, isInfo bool
}

func (d *dissector) kindOf(o object.Object) operationKind {
	name := o.Type()
	if name == "" {
		return operationKind{name: untypedKind}
	}
	kind, ok := d.kinds[name]
	if !ok {
		shown := dissect.Printable(strings.Clone(name[:min(len(name), maxKindSize)]))
		kind = operationKind{name: shown, isError: d.types.IsA(name, "error"), isInfo: d.types.IsA(name, "info")}
		if len(d.kinds) < maxKinds && len(name) <= maxKindSize {
			d.kinds[strings.Clone(name)] = kind
		}
	}
	return kind
}

// pair finds the request that an operation answers.
func (c *connection) pair(at dissect.Place, o object.Object, isError bool) (_ request[call], ok bool) {
	refno := o.Refno
	if refno == 0 && isError {
		failed, _ := failedOperation(o)
		refno = failed.Serialno
	}
	if refno == 0 {
		return request[call]{}, false
	}
	asker, r := c, c.calls.find(call{at.From.Other(), refno})
	if r == nil {
		asker, r = c.requestBeside(at, refno)
	}
	if r == nil {
		return request[call]{}, false
	}
	if !r.answered {
		asker.answered++
	}
	r.answer(c.out, at)
	return *r, true
}

// failedOperation returns the operation that an error quotes, if any.
func failedOperation(errorOperation object.Object) (_ object.Object, ok bool) {
	for argument := range errorOperation.Arguments {
		if argument.IsOperation() {
			return argument, true
		}
	}
	return object.Object{}, false
}

func errorText(at dissect.Place, o object.Object, asked request[call], isReply bool) string {
	text := fmt.Sprintf("%s sends an error", at.Src())
	if isReply {
		text += fmt.Sprintf(" for %s #%d (%s)", asked.kind, asked.key.serialno, at.Cite(asked.Frame))
	} else if failed, ok := failedOperation(o); ok {
		text += fmt.Sprintf(" for %.64s", failed.Type())
	}
	for argument := range o.Arguments {
		if reason := argument.Get("message"); reason.Kind == value.String {
			return fmt.Sprintf("%s: %.200s", text, reason.Text)
		}
	}
	return text
}

func misreadText(m message) string {
	text := fmt.Sprintf("the peer may misread %.64q: the C++ library's %s receiver %s", m.misreading.Key, m.codec, m.misreading.Effect)
	if m.misreading.Count > 1 {
		text += fmt.Sprintf(" (%d such places in this message)", m.misreading.Count)
	}
	return text
}

// inspect looks at the forms and types of an object, and of its arguments.
func (c *connection) inspect(at dissect.Place, o object.Object) {
	c.forms[at.From].count(o)
	if c.checksTypes {
		c.types.Check(o, func(f schema.Finding) { c.tell(at, f) })
	}
	for argument := range o.Arguments {
		c.inspect(at, argument)
	}
}

// tell raises each finding about types once in a capture.
func (d *dissector) tell(at dissect.Place, f schema.Finding) {
	switch {
	case d.told[f.Text] || len(d.told) > maxFindings:
		return
	case len(d.told) == maxFindings:
		d.out.Alert(at, limitAlert, fmt.Sprintf("the definitions gave %d different findings; further ones are not reported", maxFindings))
	default:
		d.out.Alert(at, schemaAlerts[f.Fault], f.Text)
	}
	d.told[f.Text] = true
}

// Advance implements dissect.Timer.
func (c *connection) Advance(now capture.Time) {
	c.settleIfOld(now)
	if len(c.trial.messages) == 0 {
		c.expire(now, c.timeout)
	}
}

func (c *connection) expire(now capture.Time, age time.Duration) {
	c.calls.expire(now, age, func(r request[call], now capture.Time) {
		// The capture must hold all that the other side sent after the request.
		if other := &c.streams[r.From.Other()]; other.at.Flow == nil || other.lostFrame >= r.Frame {
			return
		}
		c.ignored++
		c.out.Alert(r.Place, unansweredAlert, fmt.Sprintf("%s #%d got no reply with that refno in the %s that followed", r.kind, r.key.serialno, r.waited(now)))
	})
}

// Close implements dissect.Decoder.
func (c *connection) Close(now capture.Time) {
	for i := range c.streams {
		c.streams[i].end("the capture")
	}
	c.expire(now, 0)
	c.hosts.close(c)
	c.countMemory()
}
