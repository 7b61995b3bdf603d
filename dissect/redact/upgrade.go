package redact

import (
	"bytes"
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

const (
	lineEnd = "\r\n"
	maxHead = 64 << 10
)

// upgrade is the HTTP request or answer with which a direction begins.
type upgrade struct {
	head     []byte // masked; nil unless a whole one is there
	gathered []byte
}

// gather takes a segment, which may begin the upgrade or go on with it.
func (u *upgrade) gather(position int64, data []byte) {
	switch {
	case u.head != nil:
		return
	case u.gathered == nil && position == 0 && (bytes.HasPrefix(data, []byte("GET /")) || bytes.HasPrefix(data, []byte("HTTP/1.1 101"))):
	case u.gathered == nil || position != int64(len(u.gathered)) || position > maxHead:
		return
	}
	u.gathered = append(u.gathered, data...)
	end := bytes.Index(u.gathered, []byte(lineEnd+lineEnd))
	if end < 0 {
		return
	}
	if head := u.gathered[:end+2*len(lineEnd)]; bytes.Contains(bytes.ToLower(head), []byte("websocket")) {
		u.head = maskedHead(head)
	}
	u.gathered = nil
}

// maskUpgrade masks as much of the upgrade as a segment holds, and returns how much that is.
func (u *upgrade) maskUpgrade(p *capture.Packet, t capture.Transported, place span) int {
	if place.start < 0 || place.start >= int64(len(u.head)) {
		return 0
	}
	part := u.head[place.start:min(place.end, int64(len(u.head)))]
	p.Overwrite(t.Offset, part)
	return len(part)
}

// maskedHead masks the path, and the values of the headers that a decoder does not need.
func maskedHead(head []byte) []byte {
	head = bytes.Clone(head)
	lines := bytes.Split(head, []byte(lineEnd))
	if target, isRequest := bytes.CutPrefix(lines[0], []byte("GET /")); isRequest {
		path, _, _ := bytes.Cut(target, []byte(" HTTP/"))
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
