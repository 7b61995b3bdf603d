package capture

import "time"

// maxPacket is above the largest offloaded segment, which has 512 KiB.
const maxPacket = 1 << 20

const (
	pcapMicroseconds = 0xa1b2c3d4
	pcapNanoseconds  = 0xa1b23c4d
	pcapModified     = 0xa1b2cd34 // has 8 more bytes in each record's header

	pcapFileHeader   = 24
	pcapRecordHeader = 16
)

// pcapReader reads classic pcap. It ignores the header's snap length, which
// many writers get wrong.
type pcapReader struct {
	in           *window
	order        byteOrder
	link         LinkType
	unit         Time // of a timestamp's fraction
	recordHeader int
}

func newPcapReader(in *window) (format, error) {
	magic, err := in.peek(4)
	if err != nil {
		return nil, err
	}
	r := &pcapReader{in: in, order: byteOrder{isBig: magic[0] == 0xa1}, unit: Time(time.Microsecond), recordHeader: pcapRecordHeader}
	switch r.order.uint32(magic) {
	case pcapMicroseconds:
	case pcapNanoseconds:
		r.unit = 1
	case pcapModified:
		r.recordHeader += 8
	default:
		return nil, ErrNotCapture
	}
	header, err := in.peek(pcapFileHeader)
	if err != nil {
		return nil, err
	}
	r.link = LinkType(r.order.uint32(header[20:])) // the upper half describes the frame check sequence
	in.skip(pcapFileHeader)
	return r, nil
}

func (r *pcapReader) next(p *Packet) error {
	record := r.in.unread()
	if len(record) < pcapRecordHeader {
		return r.fill(p)
	}
	header := (*[pcapRecordHeader]byte)(record) // an array needs no checks of its bounds
	seconds, fraction := r.order.pair(header[:8])
	captured, length := r.order.pair(header[8:])
	size := uint64(r.recordHeader) + uint64(captured)
	if size > uint64(len(record)) {
		return r.fill(p)
	}
	if seconds|captured|length == 0 {
		return badRecord("there are zeros where a record should be")
	}
	r.in.skip(int(size))
	p.Frame++
	p.Time = Time(seconds)*Time(time.Second) + Time(fraction)*r.unit
	p.Link = r.link
	p.Length = int(max(length, captured))
	p.Data = record[r.recordHeader:size:size]
	return nil
}

// fill is next for a record that is not all in the window yet.
func (r *pcapReader) fill(p *Packet) error {
	header, err := r.in.peek(r.recordHeader)
	if err != nil {
		return err
	}
	captured := r.order.uint32(header[8:])
	if captured > maxPacket {
		return badRecordf("a record claims %d bytes, and the limit is %d", captured, maxPacket)
	}
	if _, err := r.in.peek(r.recordHeader + int(captured)); err != nil {
		return err
	}
	return r.next(p)
}
