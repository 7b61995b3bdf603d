package capture

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"
)

// Writer writes packets to a capture file. It buffers them until Flush or
// Close, and is not safe for concurrent use. After a failed write, every call
// returns that error.
//
// The writer of gopacket/pcapgo cannot begin a file before its first interface is
// known, which is how sniff learns of a full disk at once, and it allocates for
// each packet that has a direction.
type Writer struct {
	out        *bufio.Writer
	isClassic  bool
	interfaces []writtenInterface
	record     []byte
	last       Time
	dropped    int
}

type writtenInterface struct {
	name string
	link LinkType
}

// The applications that a file names. They tell a reader what its interfaces are.
const (
	ofOneHost = "tickshark capture"
	ofPeers   = "tickshark"
)

// NewWriter returns a Writer of pcapng, with nanosecond timestamps. Packets of
// any link types can be mixed.
func NewWriter(w io.Writer) *Writer { return newPcapngWriter(w, ofOneHost, "") }

// NewMergedWriter is [NewWriter] for a file in which each interface is another
// peer's capture. The comment is on the file as a whole.
func NewMergedWriter(w io.Writer, comment string) *Writer {
	return newPcapngWriter(w, ofPeers, comment)
}

func newPcapngWriter(w io.Writer, application, comment string) *Writer {
	writer := &Writer{out: bufio.NewWriterSize(w, windowSize)}
	b := le.AppendUint32(writer.begin(sectionBlock), byteOrderMagic)
	b = le.AppendUint32(b, 1)              // version 1.0
	b = le.AppendUint64(b, math.MaxUint64) // of unknown length
	if comment != "" {
		b = appendText(b, commentOption, comment)
	}
	_ = writer.end(endOptions(appendText(b, applicationOption, application)))
	return writer
}

// NewPcapWriter returns a Writer of classic pcap, with nanosecond timestamps.
// That format holds one link type, and no interface names, directions, comments
// or drop count.
func NewPcapWriter(w io.Writer) *Writer {
	return &Writer{out: bufio.NewWriterSize(w, windowSize), isClassic: true}
}

// Write writes a packet of an unnamed interface.
func (w *Writer) Write(p *Packet) error { return w.WriteFrom("", p) }

// WriteFrom writes a packet of the named interface, with comments that
// Wireshark shows. A name or a comment is cut to 65,535 bytes.
func (w *Writer) WriteFrom(interfaceName string, p *Packet, comments ...string) error {
	if w.isClassic {
		return w.writeClassic(p)
	}
	id, err := w.interfaceID(writtenInterface{interfaceName, p.Link})
	if err != nil {
		return err
	}
	w.last = p.Time
	b := appendTime(le.AppendUint32(w.begin(packetBlock), uint32(id)), p.Time)
	b = pad(appendData(b, p))
	withoutOptions := len(b)
	if p.Direction != UnknownDirection {
		b = le.AppendUint32(appendOptionHeader(b, flagsOption, 4), uint32(p.Direction)) // pcapng numbers them as we do
	}
	for _, comment := range comments {
		b = appendText(b, commentOption, comment)
	}
	if len(b) > withoutOptions {
		b = endOptions(b)
	}
	return w.end(b)
}

// Declare describes an interface ahead of its packets. Interfaces are otherwise
// numbered in the order of their first packets.
func (w *Writer) Declare(interfaceName string, link LinkType) error {
	if w.isClassic {
		return nil
	}
	_, err := w.interfaceID(writtenInterface{interfaceName, link})
	return err
}

// WriteKeys writes the lines of a TLS key log, for the packets that follow.
// Classic pcap has no room for them.
func (w *Writer) WriteKeys(lines string) error {
	if w.isClassic || lines == "" {
		return nil
	}
	b := le.AppendUint32(le.AppendUint32(w.begin(secretsBlock), tlsKeyLog), uint32(len(lines)))
	return w.end(pad(append(b, lines...)))
}

// SetDropped sets the count of lost packets that Close records.
func (w *Writer) SetDropped(packets int) { w.dropped = packets }

// Flush writes out the buffer. The file then ends with a whole packet.
func (w *Writer) Flush() error { return w.out.Flush() }

// Close completes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if len(w.interfaces) == 0 { // tcpdump refuses a file without any
		if _, err := w.interfaceID(writtenInterface{link: linkEthernet}); err != nil {
			return err
		}
	}
	if w.dropped > 0 && !w.isClassic {
		b := appendTime(le.AppendUint32(w.begin(statisticsBlock), 0), w.last)
		b = le.AppendUint64(appendOptionHeader(b, interfaceDropsOption, 8), uint64(w.dropped))
		if err := w.end(endOptions(b)); err != nil {
			return err
		}
		w.dropped = 0
	}
	return w.Flush()
}

// interfaceID describes the interface in the file when it first occurs.
func (w *Writer) interfaceID(wanted writtenInterface) (int, error) {
	for id, known := range w.interfaces {
		if known == wanted {
			return id, nil
		}
	}
	if len(w.interfaces) == maxInterfaces {
		return 0, fmt.Errorf("a capture file cannot have more than %d interfaces", maxInterfaces)
	}
	w.interfaces = append(w.interfaces, wanted)
	if w.isClassic {
		b := le.AppendUint32(w.record[:0], pcapNanoseconds)
		b = le.AppendUint16(le.AppendUint16(b, 2), 4) // version 2.4
		b = le.AppendUint32(le.AppendUint64(b, 0), snapLength)
		_, err := w.out.Write(le.AppendUint32(b, uint32(wanted.link)))
		return 0, err
	}
	b := le.AppendUint32(w.begin(interfaceBlock), uint32(wanted.link))
	b = le.AppendUint32(b, snapLength)
	if wanted.name != "" {
		b = appendText(b, nameOption, wanted.name)
	}
	b = pad(append(appendOptionHeader(b, resolutionOption, 1), 9))
	return len(w.interfaces) - 1, w.end(endOptions(b))
}

func (w *Writer) writeClassic(p *Packet) error {
	if len(w.interfaces) > 0 && w.interfaces[0].link != p.Link {
		return fmt.Errorf("a pcap file cannot hold both link type %v and link type %v; use pcapng", w.interfaces[0].link, p.Link)
	}
	if _, err := w.interfaceID(writtenInterface{link: p.Link}); err != nil {
		return err
	}
	b := le.AppendUint32(le.AppendUint32(w.record[:0], uint32(p.Time/1e9)), uint32(p.Time%1e9))
	w.record = appendData(b, p)
	_, err := w.out.Write(w.record)
	return err
}

// begin starts a pcapng block, whose length end fills in.
func (w *Writer) begin(kind uint32) []byte {
	return le.AppendUint32(le.AppendUint32(w.record[:0], kind), 0)
}

func (w *Writer) end(block []byte) error {
	length := uint32(len(block) + 4)
	le.PutUint32(block[4:], length)
	w.record = le.AppendUint32(block, length)
	_, err := w.out.Write(w.record)
	return err
}

func appendTime(b []byte, t Time) []byte {
	return le.AppendUint32(le.AppendUint32(b, uint32(t>>32)), uint32(t))
}

// appendData appends both lengths and the bytes, as either format has them.
func appendData(b []byte, p *Packet) []byte {
	data := p.Data[:min(len(p.Data), snapLength)]
	b = le.AppendUint32(le.AppendUint32(b, uint32(len(data))), uint32(max(p.Length, len(p.Data))))
	return append(b, data...)
}

func appendOptionHeader(b []byte, code uint16, length int) []byte {
	return le.AppendUint16(le.AppendUint16(b, code), uint16(length))
}

func appendText(b []byte, code uint16, text string) []byte {
	text = strings.ToValidUTF8(text[:min(len(text), math.MaxUint16)], "?")
	return pad(append(appendOptionHeader(b, code, len(text)), text...))
}

func endOptions(b []byte) []byte { return appendOptionHeader(b, endOption, 0) }

func pad(b []byte) []byte { return append(b, make([]byte, padded(len(b))-len(b))...) }
