package metaserver

import (
	"encoding/binary"
	"net/netip"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	serverKeepalive = 1
	clientKeepalive = 2
	handshake       = 3
	serverShake     = 4
	clientShake     = 5
	terminate       = 6
	listRequest     = 7
	listResponse    = 8
	serverAttribute = 11
	clientAttribute = 12
	clientFilter    = 13
	adminRequest    = 25
	adminResponse   = 26
	dnsRequest      = 32
	dnsResponse     = 33

	adminEnumerate = 0
	adminAddServer = 1

	wordSize  = 4
	emptyKind = "empty"
)

// way says who sends a type of message.
type way uint8

const (
	neverSent way = iota
	toMetaserver
	fromMetaserver
)

type messageType struct {
	kind   string
	way    way
	answer uint32 // the type that answers it; 0 for none
}

var messageTypes = map[uint32]messageType{
	serverKeepalive: {"serverkeepalive", toMetaserver, handshake},
	clientKeepalive: {"clientkeepalive", toMetaserver, handshake},
	handshake:       {"handshake", fromMetaserver, 0},
	serverShake:     {"servershake", toMetaserver, 0},
	clientShake:     {"clientshake", toMetaserver, 0},
	terminate:       {"terminate", toMetaserver, 0},
	listRequest:     {"listreq", toMetaserver, listResponse},
	listResponse:    {"listresp", fromMetaserver, 0},
	serverAttribute: {"serverattr", toMetaserver, 0},
	clientAttribute: {"clientattr", toMetaserver, 0},
	clientFilter:    {"clientfilter", toMetaserver, 0},
	adminRequest:    {"adminreq", toMetaserver, adminResponse},
	adminResponse:   {"adminresp", fromMetaserver, 0},
	dnsRequest:      {"dnsreq", toMetaserver, dnsResponse},
	dnsResponse:     {"dnsresp", fromMetaserver, 0},

	0: {kind: "null"}, 9: {kind: "proto_erange"}, 10: {kind: "last"}, 14: {kind: "attrresp"},
	15: {kind: "serverclear"}, 16: {kind: "clientclear"}, 21: {kind: "monitor"}, 22: {kind: "monitor_resp"},
}

var adminSubtypes = map[uint32]string{
	adminEnumerate: "list the commands", adminAddServer: "add a server", 2: "delete a server", 3: "purge the servers",
	4: "dump the servers", 5: "add a client", 6: "delete a client", 7: "purge the clients", 8: "dump the clients", 9: "verify",
	32: "done", 33: "not done", 34: "denied", 35: "error",
}

// message is any datagram. Its slices are parts of that datagram.
type message struct {
	messageType
	number         uint32
	nonce, subtype uint32
	address        wireAddress // empty if absent
	port           uint32
	offset, total  uint32
	addresses      []byte
	key, value     []byte // a query is a key
}

// wireAddress is the four bytes of an IPv4 address, in an order that the
// message does not state.
type wireAddress []byte

func (a wireAddress) forward() netip.Addr  { return netip.AddrFrom4([4]byte(a)) }
func (a wireAddress) reversed() netip.Addr { return netip.AddrFrom4([4]byte{a[3], a[2], a[1], a[0]}) }

func parse(data []byte) (message, error) {
	r := wire.New(data, wire.BigEndian)
	m := read(&r)
	return m, r.Finish()
}

func read(r *wire.Reader) (m message) {
	if r.Remaining() == 0 { // the stock test server sends these
		if r.Tracing() {
			r.Add(dissect.Field{Name: "empty", Value: true})
		}
		m.kind = emptyKind
		return m
	}
	m.number = r.U32("type")
	m.messageType = messageTypes[m.number]
	if m.kind == "" {
		r.Failf("there is no message of type %d", m.number)
	}
	if r.Tracing() {
		r.Add(dissect.Field{Name: "name", Value: strings.ToUpper(m.kind), Bits: 8 * wordSize})
	}
	switch m.number {
	case serverKeepalive, clientKeepalive:
	case handshake, clientShake:
		m.nonce = r.U32("nonce")
	case serverShake:
		m.nonce = r.U32("nonce")
		m.readServer(r)
	case terminate:
		if r.Remaining() > 0 {
			m.address = readAddress(r, "addr_wire")
		}
	case listRequest:
		m.offset = r.U32("offset")
	case listResponse:
		m.readList(r)
	case serverAttribute, clientAttribute, clientFilter:
		keySize, valueSize := readSize(r), readSize(r)
		m.key, m.value = r.Text("key", keySize), r.Text("value", valueSize)
	case adminRequest, adminResponse:
		m.readAdmin(r)
	case dnsRequest:
		m.subtype = r.U32("qtype")
		m.key = r.Text("query", readSize(r))
	case dnsResponse:
		m.total = r.U32("total")
		readTexts(r, "answers", int(r.U32("count")))
	default:
		readRest(r)
	}
	return m
}

// sizeField names the lengths of texts, which the view takes out of the fields.
const sizeField = "a length"

func readSize(r *wire.Reader) int { return int(r.U32(sizeField)) }

func readRest(r *wire.Reader) {
	if r.Remaining() > 0 {
		r.Bytes("data", r.Remaining())
	}
}

func readAddress(r *wire.Reader, name string) wireAddress {
	address := wireAddress(r.Bytes(name, wordSize))
	if r.Tracing() && address != nil {
		field := r.Last()
		field.Value = address.forward().String()
		field.Children = []dissect.Field{{Name: "reversed", Value: address.reversed().String(), Offset: field.Offset, Bits: field.Bits}}
	}
	return address
}

// readServer reads as much of an address and a port as there is.
func (m *message) readServer(r *wire.Reader) {
	if r.Remaining() > 0 {
		m.address = readAddress(r, "addr_wire")
	}
	if r.Remaining() > 0 {
		m.port = r.U32("port")
	}
}

func (m *message) readList(r *wire.Reader) {
	m.total = r.U32("total")
	count := r.U32("count")
	if int64(count)*wordSize != int64(r.Remaining()) {
		r.Failf("the count is %d addresses, and %d bytes follow", count, r.Remaining())
	}
	if !r.Tracing() {
		m.addresses = r.Bytes("", r.Remaining())
		return
	}
	r.Begin("addrs_wire", dissect.List)
	for r.Err() == nil && r.Remaining() > 0 {
		readAddress(r, "")
	}
	r.End()
}

func (m *message) readAdmin(r *wire.Reader) {
	m.subtype = r.U32("subtype")
	if r.Tracing() {
		r.Last().Note = adminSubtypes[m.subtype]
	}
	switch {
	case m.subtype == adminAddServer:
		m.readServer(r)
	case m.subtype == adminEnumerate && m.number == adminResponse:
		readTexts(r, "commands", readSize(r))
	default:
		readRest(r)
	}
}

// readTexts reads the lengths of some texts, and then the texts.
func readTexts(r *wire.Reader, name string, count int) {
	if count < 0 || count > r.Remaining()/wordSize {
		r.Failf("%d %s do not fit in the %d bytes that follow", uint32(count), name, r.Remaining())
	}
	sizes := r.Bytes(sizeField, wordSize*count)
	r.Begin(name, dissect.List)
	for ; len(sizes) > 0; sizes = sizes[wordSize:] {
		r.Text("", int(binary.BigEndian.Uint32(sizes)))
	}
	r.End()
}
