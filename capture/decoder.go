package capture

import "net/netip"

// Decoder turns packets into payloads. It puts IP fragments together and TCP
// segments in order, within fixed limits of memory and of capture time.
type Decoder struct {
	// OnLimit, if set, is told each time that a full table or buffer makes the
	// Decoder give something up. The text is the same for each kind of limit.
	OnLimit func(text string)

	emit      func(*Payload)
	ip        ipPacket
	datagram  Payload
	fragments defragmenter
	streams   reassembler
}

// origin is the packet that some bytes came in.
type origin struct {
	frame     int
	time      Time
	direction Direction
}

func originOf(p *Packet) origin { return origin{p.Frame, p.Time, p.Direction} }

// NewDecoder returns a Decoder that calls emit from Decode, Advance and Flush.
func NewDecoder(emit func(*Payload)) *Decoder {
	d := &Decoder{emit: emit}
	d.fragments = defragmenter{byKey: map[datagramKey]*datagram{}, abandoned: d.incomplete, onLimit: d.limit}
	d.streams = reassembler{byKey: map[streamKey]*stream{}, emit: emit, onLimit: d.limit}
	return d
}

// Decode emits the payloads that p completes. It fails if the link type is not
// supported or a header is broken, and can be called again after that. Traffic
// other than UDP and TCP is no error.
func (d *Decoder) Decode(p *Packet) error {
	ip := &d.ip
	if err := ip.parse(p); err != nil || !ip.hasTransport() {
		return err
	}
	if ip.isFragment {
		if isWhole, err := d.fragments.add(ip, originOf(p)); !isWhole {
			return err
		}
	}
	if ip.protocol == TCP {
		return d.streams.add(ip, originOf(p))
	}
	if ip.length < udpHeader {
		return errBadUDP
	}
	if len(ip.payload) < udpHeader {
		return errHeadersCut
	}
	length := int(be.Uint16(ip.payload[4:]))
	if length == 0 { // offloaded, or a jumbogram
		length = ip.length
	}
	if length < udpHeader || length > ip.length {
		return errBadUDP
	}
	out := &d.datagram
	out.Frame, out.Time, out.Transport, out.Direction = p.Frame, p.Time, UDP, p.Direction
	out.Src = netip.AddrPortFrom(ip.src, be.Uint16(ip.payload))
	out.Dst = netip.AddrPortFrom(ip.dst, be.Uint16(ip.payload[2:]))
	out.Data = ip.payload[udpHeader:min(length, len(ip.payload))]
	out.Truncated = length > len(ip.payload)
	d.emit(out)
	return nil
}

// Advance gives up on fragments and TCP segments that should have come by now.
// Call it about ten times in each second of capture time.
func (d *Decoder) Advance(now Time) {
	d.fragments.expire(now)
	d.streams.expire(now)
}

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
	d.fragments.flush()
	d.streams.flush()
}

// incomplete emits the start of a datagram whose other fragments never came.
// For TCP that is only a lost segment, which the stream accounts for.
func (d *Decoder) incomplete(ip *ipPacket, last origin) {
	if ip.protocol != UDP {
		return
	}
	src, dst := ip.ports()
	d.emit(&Payload{
		Frame: last.frame, Time: last.time, Direction: last.direction, Transport: UDP,
		Src: netip.AddrPortFrom(ip.src, src), Dst: netip.AddrPortFrom(ip.dst, dst),
		Data: ip.payload[min(udpHeader, len(ip.payload)):], Incomplete: true,
	})
}

func (d *Decoder) limit(text string) {
	if d.OnLimit != nil {
		d.OnLimit(text)
	}
}
