package websocket

import (
	"bufio"
	"bytes"
	"net/textproto"
	"strings"
)

// maxHandshake bounds an HTTP request or response, without its body.
const maxHandshake = 64 << 10

var handshakeEnd = []byte("\r\n\r\n")

// mayBeHTTP reports whether data starts like an upgrade's request or response.
func mayBeHTTP(data []byte) bool {
	for _, start := range []string{"GET ", "HTTP/1."} {
		if size := min(len(data), len(start)); size > 0 && string(data[:size]) == start[:size] {
			return true
		}
	}
	return false
}

// handshake is one side's half of the upgrade. Its other headers and its query
// may hold credentials, and are not kept.
type handshake struct {
	isRequest, isUpgrade bool
	path, status         string
	lacksDeflate         bool
	// isAlone says that the server's, and the client's, messages refer to no earlier ones.
	isAlone [2]bool
}

func parseHandshake(data []byte) (h handshake) {
	r := textproto.NewReader(bufio.NewReader(bytes.NewReader(data)))
	first, _ := r.ReadLine()
	headers, _ := r.ReadMIMEHeader() // those before a bad line will do
	method, rest, _ := strings.Cut(first, " ")
	h.isRequest = method == "GET"
	if h.isRequest {
		h.path, _, _ = strings.Cut(rest, " ")
		h.path, _, _ = strings.Cut(h.path, "?")
		h.isUpgrade = strings.EqualFold(headers.Get("Upgrade"), "websocket")
		return h
	}
	h.status = rest
	h.isUpgrade = strings.HasPrefix(rest, "101") && !strings.EqualFold(headers.Get("Upgrade"), "h2c")
	extensions := strings.ToLower(strings.Join(headers.Values("Sec-WebSocket-Extensions"), ","))
	h.lacksDeflate = !strings.Contains(extensions, "permessage-deflate")
	h.isAlone = [2]bool{strings.Contains(extensions, "server_no_context_takeover"), strings.Contains(extensions, "client_no_context_takeover")}
	return h
}
