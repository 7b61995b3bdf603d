package tls

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/transport"
	"github.com/tickshark/tickshark/dissect/wire"
)

// The types of records.
const (
	changeCipherRecord = 20 + iota
	alertRecord
	handshakeRecord
	dataRecord
	heartbeatRecord
)

const (
	headerSize = 5
	maxRecord  = 1<<14 + 2048
	// maxFailures is more records than a TLS 1.3 handshake has. Those are not
	// opened, so only after so many in a row is something wrong.
	maxFailures = 16
)

// dataHeader starts each encrypted record of TLS 1.3, and each of data in 1.2.
var dataHeader = []byte{dataRecord, 3, 3}

var errRecord = wire.Errorf(0, "not the header of a record")

const howToGetKeys = "run the game or its server with SSLKEYLOGFILE=keys.log, capture from before it connects, and give --keylog keys.log"

// The reasons why records cannot be read.
const (
	noKeys      = "TLS with no keys; " + howToGetKeys
	noHandshake = "TLS whose handshake is not in the capture; " + howToGetKeys
	wrongKeys   = "TLS records that the key log's keys do not open"
	otherCipher = "TLS with another cipher than AES-GCM or ChaCha20-Poly1305"
)

func isHeader(b []byte) bool {
	return b[0] >= changeCipherRecord && b[0] <= heartbeatRecord && b[1] == 3 && b[2] <= 3 && binary.BigEndian.Uint16(b[3:]) <= maxRecord
}

// connection decodes one flow.
type connection struct {
	transport.Conn
	*dissector
	hellos
	sides    [2]direction
	trouble  string // why records cannot be read
	keyLines string
	packet   dissect.Packet
}

// direction is what one side sends.
type direction struct {
	record      transport.Buffer // that has come in part
	skip        int              // bytes left of a record that is not wanted
	isUnaligned bool

	handshake     []byte
	handshakeSkip int

	isEncrypted bool // in TLS 1.2, where any type of record may be
	key         *key
	// failures counts the records in a row that did not open, and failedAt places the last.
	failures int
	failedAt dissect.Place
	searches int // that are left since the last gap
	isGap    bool
}

// isHopeless means that no more records are tried, until the next gap.
func (d *direction) isHopeless() bool { return d.failures > nearby && d.searches == 0 }

// Decode implements dissect.Decoder.
func (c *connection) Decode(p *dissect.Packet) {
	d := &c.sides[p.From]
	if d.key != nil {
		c.MeasureTCP(p)
	}
	if p.Gap {
		c.lose(d)
	}
	for data := p.Data; len(data) > 0; {
		if d.isUnaligned {
			data = d.align(data)
		}
		data = c.readRecord(p, d, data)
	}
	if p.End && d.key != nil {
		c.packet = dissect.Packet{Place: p.Place, Direction: p.Direction, End: true}
		c.Deliver(&c.packet)
	}
}

func (c *connection) lose(d *direction) {
	d.record.Reset(c.Layer)
	d.skip, d.isUnaligned, d.handshake, d.handshakeSkip = 0, true, nil, 0
	d.searches, d.isGap = maxSearches, true
}

// align returns the data from its first record on.
func (d *direction) align(data []byte) []byte {
	for len(data) >= headerSize {
		if isHeader(data) {
			d.isUnaligned = false
			return data
		}
		next := bytes.Index(data[1:], dataHeader)
		if next < 0 {
			break
		}
		data = data[1+next:]
	}
	return nil
}

// readRecord takes bytes up to the end of a record at most, and returns the rest.
func (c *connection) readRecord(p *dissect.Packet, d *direction, data []byte) (rest []byte) {
	if d.skip > 0 || len(data) == 0 {
		skipped := min(d.skip, len(data))
		d.skip -= skipped
		return data[skipped:]
	}
	record, rest := data, []byte(nil)
	if had := len(d.record.Data); had > 0 {
		taken := min(len(data), recordSize(d.record.Data)-had)
		if !c.keep(p, d, data[:taken]) {
			return nil
		}
		record, rest = d.record.Data, data[taken:]
	}
	if len(record) >= headerSize && !isHeader(record) {
		c.Out.Malformed(p.Place, errRecord)
		c.lose(d)
		return nil
	}
	switch size := recordSize(record); {
	case len(d.record.Data) > 0:
		if len(record) == size {
			c.take(p, d, record)
			d.record.Reset(c.Layer)
		}
	case len(record) >= size:
		c.take(p, d, record[:size])
		return record[size:]
	case len(record) >= headerSize && d.isHopeless():
		d.skip = size - len(record)
	default:
		c.keep(p, d, record)
	}
	return rest
}

// recordSize returns as much of a record's size as its start tells.
func recordSize(start []byte) int {
	if len(start) < headerSize {
		return headerSize
	}
	return headerSize + int(binary.BigEndian.Uint16(start[3:]))
}

func (c *connection) keep(p *dissect.Packet, d *direction, piece []byte) bool {
	if !d.record.Append(c.Layer, piece) {
		c.Unread(p.Place, transport.TooLarge)
		c.lose(d)
		return false
	}
	return true
}

// take handles a whole record.
func (c *connection) take(p *dissect.Packet, d *direction, record []byte) {
	kind, content := record[0], record[headerSize:]
	if d.isEncrypted || kind == dataRecord {
		var ok bool
		kind, content, ok = c.decrypt(p, d, record)
		if !ok {
			return
		}
	}
	switch {
	case kind == changeCipherRecord && c.hasServer && c.version != tls13:
		d.isEncrypted, d.key, d.failures = true, nil, 0
	case kind == handshakeRecord:
		c.readHandshake(p.From, content)
	case kind == dataRecord && len(content) > 0:
		c.packet = dissect.Packet{Place: p.Place, Direction: p.Direction, Data: content, Gap: d.isGap}
		d.isGap = false
		c.Deliver(&c.packet)
	}
}

func (c *connection) decrypt(p *dissect.Packet, d *direction, record []byte) (kind uint8, content []byte, ok bool) {
	if c.plain == nil {
		c.plain = make([]byte, 0, maxRecord)
	}
	if d.key != nil && d.failures == 0 {
		kind, content, ok = d.key.open(c.plain, record, d.key.next)
	}
	if !ok && !d.isHopeless() {
		keys := c.candidates(p.From)
		kind, content, ok = c.search(d, keys, record)
		if !ok {
			c.trouble = c.diagnose(len(keys) > 0)
		}
	}
	if ok {
		d.failures, d.searches, c.trouble = 0, 0, ""
		d.isEncrypted = d.key.secret == nil
		return kind, content, true
	}
	d.failures, d.failedAt = d.failures+1, p.Place
	if d.key != nil || d.failures == maxFailures {
		c.report(p.Place)
	}
	return 0, nil, false
}

func (c *connection) diagnose(hasKeys bool) string {
	switch {
	case c.hasServer && (suiteOf(c.suiteID) == nil || c.version < tls12):
		return otherCipher
	case !c.hasClient && c.sides[0].key == nil && c.sides[1].key == nil:
		return noHandshake
	case hasKeys:
		return wrongKeys
	case !c.hasServer:
		return noHandshake
	}
	return noKeys
}

// report says why records cannot be read. Most TLS in a capture is not the
// game's, so a flow that has shown nothing gets no more than one note a capture.
func (c *connection) report(at dissect.Place) {
	if c.trouble == "" || c.trouble == wrongKeys {
		c.Unread(at, wrongKeys)
		return
	}
	c.Out.Unread(at, c.trouble)
	if !c.hasSaidNoKeys {
		c.hasSaidNoKeys = true
		c.Out.Alert(at, noKeysAlert, fmt.Sprintf("%s and %s speak %s", at.Src(), at.Dst(), c.trouble))
	}
}

// Close implements dissect.Decoder.
func (c *connection) Close(capture.Time) {
	isShut := c.sides[0].key == nil && c.sides[1].key == nil
	for side := range c.sides {
		d := &c.sides[side]
		d.record.Reset(c.Layer)
		if isShut && d.failures > 0 && d.failures < maxFailures && c.trouble != wrongKeys {
			c.report(d.failedAt)
		}
	}
}

// KeyLog implements dissect.KeyHolder.
func (c *connection) KeyLog() string { return c.keyLines }

// Facts implements dissect.FactFinder.
func (c *connection) Facts() []string {
	name, version, cipher := "TLS", c.version, suiteOf(c.suiteID)
	isOpen := false
	for _, d := range c.sides {
		if d.key != nil {
			isOpen, cipher = true, d.key.suite
			if d.key.secret != nil {
				version = tls13
			}
		}
	}
	if version > 0x0300 {
		name += fmt.Sprintf(" 1.%d", version-0x0301)
	}
	if c.serverName != "" {
		name += " to " + c.serverName
	}
	if cipher != nil {
		name += ", " + cipher.name
	}
	if !isOpen {
		name += ", not decrypted"
	}
	return append([]string{name}, c.Resends("segments")...)
}
