package atlas

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
)

// Requests wait for a model to show the base, but only so many, and so long.
const (
	maxHeldRequests = 1024
	maxBaseWait     = 30 * time.Second
)

// channel decodes a UDP flow of planar messages and other observations.
type channel struct {
	*dissector
	info  *dissect.Flow
	hosts *hostPair

	chosen   Base // 0 while requests are held
	isProven bool // by a model, or by the user
	held     []heldRequest
	release  func()

	requests     pending[piece]
	hasPlanar    bool
	observations *connection // nil until one comes
}

// piece is a square of an object's surface.
type piece struct {
	id     [16]byte
	origin Vector
}

type heldRequest struct {
	dissect.Place
	data [requestSize]byte
}

func (d *dissector) openChannel(probe dissect.Probe) *channel {
	c := &channel{dissector: d, info: probe.Flow, hosts: d.join(probe.Flow), chosen: d.base}
	for _, packet := range probe.Packets {
		if p := planar(packet.Data); c.chosen == 0 && p.check() == nil && p.isModel() && !isObservation(p) {
			c.chosen = p.provenBase()
		}
	}
	c.isProven = c.chosen != 0
	return c
}

// Decode implements dissect.Decoder.
func (c *channel) Decode(packet *dissect.Packet) {
	p := planar(packet.Data)
	switch err := p.check(); {
	case c.observations != nil && isCoded(p), isObservation(p):
		c.observe(packet)
	case err != nil:
		c.out.Malformed(packet.Place, err)
	case p.isModel():
		c.hasPlanar = true
		c.model(packet.Place, p)
	default:
		c.hasPlanar = true
		c.requests.add(c.out, request[piece]{Place: packet.Place, key: piece{p.id(), p.vector(originOffset)}})
		c.holdOrReport(packet.Place, p)
	}
}

func (c *channel) holdOrReport(at dissect.Place, p planar) {
	if c.chosen != 0 {
		c.reportRequest(at, p)
		return
	}
	if len(c.held) == 0 {
		c.release = c.out.Hold(at)
	}
	c.held = append(c.held, heldRequest{at, [requestSize]byte(p)})
	if len(c.held) == maxHeldRequests {
		c.choose(Decimal)
	}
}

func (c *channel) choose(base Base) {
	c.chosen = base
	for i := range c.held {
		c.reportRequest(c.held[i].Place, c.held[i].data[:])
	}
	if c.held != nil {
		c.held = nil
		c.release()
	}
}

func (c *channel) reportRequest(at dissect.Place, p planar) {
	c.out.Message(dissect.Message{Place: at, Kind: requestKind, Data: p, Memo: uint64(c.chosen), View: requestView{}})
	if p.edgePoints() > maxRequestedPoints {
		c.out.Alert(at, edgePointsAlert, fmt.Sprintf("the request asks for %d edge points; the proposal allows %d, though its own example has %d",
			p.edgePoints(), maxRequestedPoints, maxEdgePoints))
	}
}

func (c *channel) model(at dissect.Place, p planar) {
	if !c.isProven {
		proven := p.provenBase()
		c.isProven = proven != 0
		c.choose(cmp.Or(proven, p.nearestBase()))
	}
	c.out.Message(dissect.Message{Place: at, Kind: modelKind, Data: p, Memo: uint64(c.chosen), View: modelView{}})

	u, v := p.vector(uOffset), p.vector(vOffset)
	if dot := u.dot(v, c.chosen); !p.hasUnitVectors(c.chosen) || math.Abs(dot) > planeTolerance {
		text := fmt.Sprintf("u and v are not perpendicular unit vectors in base %d: their lengths are %.5g and %.5g, and their dot product is %.5g",
			c.chosen, u.length(c.chosen), v.length(c.chosen), dot)
		if proven := p.provenBase(); proven != 0 && proven != c.chosen {
			text += fmt.Sprintf("; they have unit length with --set atlas.base=%d", proven)
		}
		c.out.Alert(at, badPlaneAlert, text)
	}
	if r := c.requestOf(p); r != nil {
		r.answer(c.out, at)
	}
}

// requestOf returns the request for the same piece as a model or its start, or
// else the oldest one that waits for its object.
func (c *channel) requestOf(model planar) *request[piece] {
	if len(model) >= requestSize {
		if r := c.requests.find(piece{model.id(), model.vector(originOffset)}); r != nil {
			return r
		}
	}
	return c.requests.oldest(func(key piece) bool { return key.id == model.id() })
}

// Incomplete implements dissect.FragmentWatcher.
func (c *channel) Incomplete(packet *dissect.Packet) {
	p := planar(packet.Data)
	if c.observations != nil && (!c.hasPlanar || codec.Opening(p) != 0) || isObservation(p) {
		c.out.Alert(packet.Place, incompleteAlert, "fragments of a datagram of observations never arrived")
		return
	}
	if len(p) <= edgePointsOffset {
		c.out.Alert(packet.Place, incompleteAlert, "fragments of a model never arrived, among them the first, which names its object")
		return
	}
	c.out.Alert(packet.Place, incompleteAlert, fmt.Sprintf("fragments of the model of %x never arrived: it breaks off after %d of %d bytes", p.id(), len(p), p.modelSize()))
	if r := c.requestOf(p); r != nil {
		r.excused = true
	}
}

// Advance implements dissect.Timer.
func (c *channel) Advance(now capture.Time) {
	if len(c.held) > 0 && now.Sub(c.held[0].Time) >= maxBaseWait {
		c.choose(Decimal)
	}
	c.requests.expire(now, c.timeout, c.unanswered)
	if c.observations != nil {
		c.observations.expire(now, c.timeout)
	}
}

func (c *channel) unanswered(r request[piece], now capture.Time) {
	c.out.Alert(r.Place, unansweredAlert, fmt.Sprintf("the request for %x got no model in the %s that followed", r.key.id, r.waited(now)))
}

// Close implements dissect.Decoder.
func (c *channel) Close(now capture.Time) {
	c.choose(cmp.Or(c.chosen, Decimal))
	c.requests.expire(now, 0, c.unanswered)
	c.hosts.close(c.observations)
}

// Facts implements dissect.FactFinder.
func (c *channel) Facts() []string {
	belongs := c.hosts.list("belongs with", capture.TCP)
	if c.observations != nil && !c.hasPlanar {
		return append([]string{"observation channel"}, belongs...)
	}
	base := fmt.Sprintf("base %d", c.chosen)
	if !c.isProven {
		base += " (assumed)"
	}
	return append([]string{"planar channel", base}, belongs...)
}
