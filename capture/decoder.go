package capture

import (
	"bytes"
	"math"
	"time"
)

// A packet whose checksum is wrong waits for others of its direction to show
// whether that means anything, and all later packets wait with it.
const (
	sumWait        = time.Second
	maxWaiting     = 4096
	maxWaitingSize = 8 << 20
)

// Decoder turns packets into payloads. It leaves out the capture's own copies
// and the packets that were damaged on the way, and puts IP fragments together
// and TCP segments in order, within fixed limits of memory and of capture time.
type Decoder struct {
	// OnPacket, if set, is told of every packet, in order and before its
	// payloads. It may call Advance.
	OnPacket func(*Packet)
	// OnDamaged, if set, is told of each packet that its receiver cannot have
	// used, since its checksum fails where those of its direction are right.
	// The payload has no Data.
	OnDamaged func(*Payload)
	// OnMislabelled, if set, is told of each packet that is raw IP or Wi-Fi,
	// and is read as that, though its file says Ethernet.
	OnMislabelled func(*Packet)
	// OnLimit, if set, is told each time that a full table or buffer makes the
	// Decoder give something up. The text is the same for each kind of limit.
	OnLimit func(text string)

	emit        func(*Payload)
	current     inspected
	datagram    Payload
	fragments   defragmenter
	copies      copyFinder
	streams     reassembler
	waiting     []waitingPacket
	waitingSize int
	watch       Stopwatch // of the waiting packets
}

// fate is what becomes of a packet.
type fate uint8

const (
	unused fate = iota // it is a copy, or completes no datagram or segment
	used
	damaged
	undecided // between used and damaged
)

// inspected is a packet's headers and its fate.
type inspected struct {
	ip        ipPacket
	direction *direction
	fate      fate
}

type waitingPacket struct {
	inspected
	packet Packet
	since  time.Duration
}

// origin is the packet that some bytes came in.
type origin struct {
	frame     int
	time      Time
	direction Direction
}

// NewDecoder returns a Decoder that calls emit from its methods.
func NewDecoder(emit func(*Payload)) *Decoder {
	d := &Decoder{emit: emit}
	d.fragments = defragmenter{byKey: map[datagramKey]*datagram{}, abandoned: d.incomplete, onLimit: d.limit}
	d.streams = reassembler{byKey: map[Route]*stream{}, emit: emit, onLimit: d.limit}
	return d
}

// Decode emits the payloads that p completes: at once, unless a checksum has
// yet to be judged. It fails if the link type is not supported or a header is
// broken, and can be called again after that. Traffic other than UDP and TCP is
// no error.
func (d *Decoder) Decode(p *Packet) error {
	if d.decodeUsual(p) {
		return nil
	}
	return d.decodeAny(p)
}

func (d *Decoder) decodeAny(p *Packet) error {
	c := &d.current
	c.fate = unused
	isWhole, err := d.assemble(p, &c.ip)
	if isWhole {
		c.direction, c.fate = d.copies.judge(p, &c.ip)
	}
	if c.fate == undecided || len(d.waiting) > 0 {
		d.wait(p)
	} else {
		d.deliver(p, c)
	}
	return err
}

// wait puts the current packet behind those that wait for a checksum to be judged.
func (d *Decoder) wait(p *Packet) {
	w := waitingPacket{inspected: d.current, packet: *p, since: d.watch.At(p.Time)}
	w.packet.Data, w.ip.payload = bytes.Clone(p.Data), bytes.Clone(w.ip.payload)
	d.waiting = append(d.waiting, w)
	d.waitingSize += len(w.packet.Data) + len(w.ip.payload)
	d.CatchUp(p.Time)
}

// assemble reads the headers, and reports whether the packet is or completes a
// datagram or a segment.
func (d *Decoder) assemble(p *Packet, ip *ipPacket) (isWhole bool, err error) {
	if err := ip.parse(p); err != nil {
		return false, err
	}
	if ip.isMislabelled && d.OnMislabelled != nil {
		d.OnMislabelled(p)
	}
	for ip.isFragment && ip.mayLeadToTransport() {
		if isWhole, err := d.fragments.add(ip, origin{p.Frame, p.Time, p.Direction}); !isWhole {
			return false, err
		}
		if err := ip.skipExtensions(); err != nil {
			return false, err
		}
		ip.unwrap()
	}
	if !ip.hasTransport() {
		return false, nil
	}
	err = ip.parseTransport()
	return err == nil, err
}

func (d *Decoder) deliver(p *Packet, c *inspected) {
	if d.OnPacket != nil {
		d.OnPacket(p)
	}
	if c.fate == unused {
		return
	}
	ip, way := &c.ip, p.Direction
	if c.direction.isForwarded {
		way = UnknownDirection
	}
	switch {
	case c.fate == damaged:
		if d.OnDamaged != nil {
			d.OnDamaged(&Payload{Frame: p.Frame, Time: p.Time, Path: &c.direction.Path})
		}
	case ip.protocol == TCP:
		d.streams.add(ip, &c.direction.Path, origin{p.Frame, p.Time, way})
	default:
		out := &d.datagram
		out.Frame, out.Time, out.Direction, out.Truncated = p.Frame, p.Time, way, ip.length > len(ip.payload)
		out.Path, out.Data = &c.direction.Path, ip.payload[udpHeader:]
		d.emit(out)
	}
}

// CatchUp delivers the packets that need wait no longer for a checksum to be
// judged, and reports whether that was all. Call it when time passes with no
// packet, and Advance only if it was.
func (d *Decoder) CatchUp(now Time) bool {
	if len(d.waiting) > 0 {
		d.release(d.watch.At(now) - sumWait)
	}
	return len(d.waiting) == 0
}

// Release delivers all the packets that wait for a checksum to be judged.
func (d *Decoder) Release() { d.release(math.MaxInt64) }

// release takes a wrong checksum for offloading if it has waited since before
// the given reading of the watch.
func (d *Decoder) release(overdue time.Duration) {
	for len(d.waiting) > 0 {
		w := &d.waiting[0]
		if w.fate == undecided {
			w.fate = w.direction.fateOfWrong()
		}
		if w.fate == undecided {
			if w.since >= overdue && len(d.waiting) < maxWaiting && d.waitingSize < maxWaitingSize {
				return
			}
			w.fate = used
		}
		d.deliver(&w.packet, &w.inspected)
		d.waitingSize -= len(w.packet.Data) + len(w.ip.payload)
		*w = waitingPacket{}
		d.waiting = d.waiting[1:]
	}
}

// Advance gives up on fragments and TCP segments that should have come by now.
// Call it about ten times in each second of capture time.
func (d *Decoder) Advance(now Time) {
	d.fragments.expire(now)
	d.streams.expire(now)
}

// IsWaiting reports whether a TCP segment waits behind a hole.
func (d *Decoder) IsWaiting() bool { return d.streams.waiting.Len() > 0 }

// Waiting returns the frame and time of the TCP segment that has waited longest
// behind a hole, or 0 if none waits. Should the hole never be filled, that
// segment is emitted late, under its own frame.
func (d *Decoder) Waiting() (frame int, since Time) {
	if first := d.streams.waiting.Front(); first != nil {
		held := &first.Value.(*stream).held[0]
		return held.frame, held.time
	}
	return 0, 0
}

// Flush emits everything that is still held. Call it when the capture ends.
func (d *Decoder) Flush() {
	d.Release()
	d.fragments.flush()
	d.streams.flush()
}

// incomplete emits the start of a datagram whose other fragments never came.
// For TCP that is only a lost segment, which the stream accounts for.
func (d *Decoder) incomplete(ip *ipPacket, last origin) {
	if ip.protocol != UDP {
		return
	}
	d.emit(&Payload{
		Path: &Path{Route: ip.route()}, Frame: last.frame, Time: last.time, Direction: last.direction,
		Data: ip.payload[min(udpHeader, len(ip.payload)):], Incomplete: true,
	})
}

func (d *Decoder) limit(text string) {
	if d.OnLimit != nil {
		d.OnLimit(text)
	}
}
