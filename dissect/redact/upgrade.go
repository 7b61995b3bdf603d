package redact

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
)

// upgradeHeaders are what a decoder needs of a WebSocket's upgrade. Any other
// header may hold a cookie or a token.
var upgradeHeaders = []string{
	"host", "upgrade", "connection",
	"sec-websocket-key", "sec-websocket-accept", "sec-websocket-version", "sec-websocket-extensions",
}

// maskedUpgrade returns the HTTP request or answer with which a payload begins,
// with its path and its other headers' values masked. It returns nil unless a
// whole one is there.
func maskedUpgrade(payload []byte) []byte {
	const lineEnd = "\r\n"
	isRequest := bytes.HasPrefix(payload, []byte("GET /"))
	end := bytes.Index(payload, []byte(lineEnd+lineEnd))
	if end < 0 || !isRequest && !bytes.HasPrefix(payload, []byte("HTTP/1.1 101")) {
		return nil
	}
	head := bytes.Clone(payload[:end+2*len(lineEnd)])
	lines := bytes.Split(head, []byte(lineEnd))
	if isRequest {
		path, _, _ := bytes.Cut(lines[0][len("GET /"):], []byte(" HTTP/"))
		fill(path)
	}
	for _, line := range lines[1:] {
		name, value, isHeader := bytes.Cut(line, []byte(":"))
		switch {
		case !isHeader:
			fill(line)
		case !slices.Contains(upgradeHeaders, strings.ToLower(string(name))):
			fill(bytes.TrimLeft(value, " "))
		}
	}
	return head
}

func fill(secret []byte) {
	for i := range secret {
		secret[i] = '*'
	}
}

// overwrite gives a TCP packet a copy of its data in which the payload begins
// with other bytes. A checksum that was right stays so (RFC 1624).
func overwrite(p *capture.Packet, o *capture.Outline, with []byte) {
	const checksumAt = 16
	p.Data = bytes.Clone(p.Data)
	old, checksum := p.Data[o.Payload:], p.Data[o.Headers[len(o.Headers)-1].Start+checksumAt:]
	sum := uint64(^binary.BigEndian.Uint16(checksum))
	for i, b := range with {
		shift := 8 * (1 - i%2)
		sum += uint64(^(uint16(old[i]) << shift)) + uint64(b)<<shift
	}
	for sum>>16 != 0 {
		sum = sum>>16 + sum&0xffff
	}
	binary.BigEndian.PutUint16(checksum, ^uint16(sum))
	copy(old, with)
}
