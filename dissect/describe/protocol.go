package describe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// compiler turns the YAML into a protocol.
type compiler struct {
	source
	p       *run.Protocol
	folder  string
	types   map[string]*yaml.Node
	schemas map[string]protoreflect.MessageDescriptor
	members map[*run.Field]*memberInfo
	wraps   map[*run.Field]int // the widths at which computed fields do, as ticks
	// inRole and walksDocument say what the current expression is for.
	inRole, walksDocument bool
	whens                 map[string]string // the messages, by their conditions
	order                 run.ByteOrder
	depth                 int
	isFramed              bool // the end of the current message is known, so rest has a meaning
	isSecret              bool // the current field is, or one around it
	mayBeSecret           bool // by its name, or that of one around it
	secrets               int  // fields so far

	// These wait until all the messages are known.
	optional, inheriting []*run.Field
	ranges               map[*run.Field]options // of checksums
	recalls              []*recall
	stated               []*statedRole
}

var (
	roleKeys = strings.Fields("input echo state setup player_name command open close mismatch")
	// sharedKeys may stand in a message, or at the top for all.
	sharedKeys   = strings.Fields("encoding secret sequence ack summary")
	messageKeys  = slices.Concat([]string{"when", "fields", "help"}, roleKeys, sharedKeys)
	protocolKeys = slices.Concat([]string{
		"protocol", "title", "transport", "stream", "port", "endian", "bit_order", "types", "proto",
		"header", "messages", "fields", "trailer", "size", "body_size",
		"packet_header", "packet_trailer", "packet_size", "repeat", "match", "own_clocks",
	}, roleKeys, sharedKeys)
	// reservedNames mean something else in a filter or an alert.
	reservedNames = strings.Fields("capture log frame source protocol kind tick summary data alert ip ipv6 udp tcp and or xor not in true false")
)

func (c *compiler) protocol(root *yaml.Node) {
	c.p = &run.Protocol{}
	p := c.p
	o := c.options(root, "key", "protocol: mygame", protocolKeys...)
	c.identity(root, o)
	c.transports(o)
	c.loadProtos(o["proto"])
	c.order = c.byteOrder(o, run.ByteOrder{})
	c.types, c.whens = map[string]*yaml.Node{}, map[string]string{}
	types := c.entries(o["types"], "point: {fields: {x: i16, y: i16}}")
	for _, e := range types {
		c.types[c.identifier(e.key)] = e.value
		if isTypeName(e.key.Value) {
			c.failf(e.key, "%s is a built-in type; choose another name", e.key.Value)
		}
	}

	c.isFramed = !slices.Contains(p.About.Transports, capture.TCP) && !p.JoinsLayer
	c.open(&p.Packet, nil, o["packet_header"], o["packet_size"], nil)
	if n := o["repeat"]; n != nil && keyword(n.Value) != "false" {
		p.Repeats = true
		switch {
		case !c.meansRest(n, p.Packet.Header):
			p.Count = c.numeric(n, p.Packet.Header).Expression
		case p.Packet.IsEmpty() && o["packet_header"] == nil && o["packet_trailer"] == nil && !c.isFramed:
			p.Repeats = slices.Contains(p.About.Transports, capture.UDP) || len(p.About.Over) > 0 && !p.JoinsLayer // a stream repeats by itself
		default:
			c.needRest(n)
		}
	}
	c.open(&p.Message, p.Packet.Header, o["header"], o["size"], o["body_size"])
	p.Shared = c.encoded(o, p.Message.Header)
	c.close(&p.Message, o["trailer"])
	c.close(&p.Packet, o["packet_trailer"])
	p.OwnClocks = c.boolean(o["own_clocks"])
	p.MatchID = c.expression(o["match"], p.Shared)
	c.kinds(root, o)
	for _, e := range types { // so that nothing can hide in one that is never used
		if o := c.spec(e.value); o["type"] != nil {
			c.primitive(e.key, o)
		}
	}
	p.About.Secrets = c.secrets > 0
	c.catalog()
}

func (c *compiler) identity(root *yaml.Node, o options) {
	info := &c.p.About
	if o["protocol"] == nil {
		c.failf(root, "the description needs a name: add a line such as protocol: mygame")
		return
	}
	info.Name = strings.ToLower(c.identifier(o["protocol"]))
	if slices.Contains(reservedNames, info.Name) {
		c.failf(o["protocol"], "%s has a meaning of its own in filters; choose another name", info.Name)
	}
	info.Title = dissect.Printable(cmp.Or(c.text(o["title"]), "Described in "+c.name))
}

func (c *compiler) transports(o options) {
	info := &c.p.About
	names := []string{"udp", "tcp", string(dissect.ENet), string(dissect.KCP), string(dissect.WebSocket)}
	for _, n := range c.items(o["transport"]) {
		if i := c.choice(n, "transport", names...); i < 2 {
			info.Transports = append(info.Transports, []capture.Transport{capture.UDP, capture.TCP}[i])
		} else {
			info.Over = append(info.Over, dissect.Layer(names[i]))
		}
	}
	if info.Transports == nil && info.Over == nil {
		info.Transports = []capture.Transport{capture.UDP}
	}
	c.p.JoinsLayer = c.boolean(o["stream"])
	if c.p.JoinsLayer && (info.Over == nil || slices.Contains(info.Over, dissect.ENet)) {
		c.failf(o["stream"], "stream is for transport: kcp or websocket")
	}
	for _, n := range c.items(o["port"]) {
		c.p.Ports = append(c.p.Ports, uint16(c.number(n, 1, 65535)))
	}
}

// open compiles the part of an envelope that comes before its body.
func (c *compiler) open(e *run.Envelope, outer *run.Block, header, size, bodySize *yaml.Node) {
	e.Header, e.Trailer = c.block(header, &run.Block{Outer: outer}), &run.Block{}
	e.Body = &run.Field{Name: "body"}
	c.allot(e.Body, header)
	if size != nil && bodySize != nil {
		c.failf(bodySize, "give size or body_size, not both")
	}
	if n := cmp.Or(size, bodySize); n != nil {
		e.Size, e.SizeIsBody, c.isFramed = c.numeric(n, e.Header).Expression, size == nil, true
	}
}

func (c *compiler) close(e *run.Envelope, trailer *yaml.Node) {
	e.Trailer = c.block(trailer, &run.Block{Outer: e.Header})
	if bits, ok := e.Trailer.FixedBits(); ok {
		e.TrailerBits = (bits + 7) &^ 7
	}
	c.bindChecksums(e.Header, e.Trailer, e.Body)
	c.bindChecksums(e.Trailer, e.Trailer, e.Body)
}

func (c *compiler) kinds(root *yaml.Node, top options) {
	if isNull(top["messages"]) {
		if top["fields"] == nil && top["encoding"] == nil && c.p.Message.IsEmpty() {
			c.failf(root, "the description needs messages, or fields if there is only one kind")
		}
		o := maps.Clone(top)
		delete(o, "encoding")
		delete(o, "secret")
		c.kind("message", o, top)
	}
	for _, e := range c.entries(top["messages"], "ping: {when: kind == 1, fields: {time: u32}}") {
		for _, key := range append([]string{"fields"}, roleKeys...) {
			if top[key] != nil {
				c.failf(top[key], "%s belongs inside one of the messages; fields that all share go under header", key)
			}
		}
		if len(c.p.Kinds) == maxKinds {
			c.failf(e.key, "there are more than %d messages", maxKinds)
		}
		if i := slices.IndexFunc(c.p.Kinds, c.takesAll); i >= 0 {
			c.failf(e.key, "any message fits %s, so %s would never be read; put %[1]s last", c.p.Kinds[i].Name, e.key.Value)
		}
		c.kind(c.identifier(e.key), c.options(e.value, "key of a message", "when: kind == 1", messageKeys...), top)
	}
	if c.err == nil {
		c.bindRecalls()
		c.harmonize()
	}
}

func (c *compiler) kind(name string, o, top options) {
	p := c.p
	k := &run.Kind{Name: name}
	c.text(o["help"])
	if o["when"] != nil {
		k.When = c.expression(o["when"], p.Shared)
		c.checkWhen(k, o["when"])
	}
	secrets := c.secrets
	k.Fields = c.block(o["fields"], c.encoded(o, p.Shared))
	k.HasSecrets = c.secrets > secrets
	c.bindChecksums(k.Fields, k.Fields, p.Message.Body)
	// Roles are read once the message is whole, so they see its trailer too.
	scope := &run.Block{Outer: k.Fields, Fields: p.Message.Trailer.Fields}
	c.roles(k, o, scope)
	for _, key := range []string{"sequence", "ack"} {
		if n := cmp.Or(o[key], top[key]); n != nil {
			k.Counters = append(k.Counters, c.counter(n, scope, key == "ack"))
		}
	}
	k.Template = c.template(cmp.Or(o["summary"], top["summary"]), scope)
	p.Kinds, p.About.Kinds = append(p.Kinds, k), append(p.About.Kinds, name)
}

// takesAll reports whether a kind would hide those after it.
func (c *compiler) takesAll(k *run.Kind) bool {
	return k.TakesAll() || k.When == nil && len(k.Fields.Fields) == 0 && len(c.p.Shared.Fields) > 0
}

// checkWhen refuses a condition that would hide one of the messages.
func (c *compiler) checkWhen(k *run.Kind, n *yaml.Node) {
	if _, isConstant := k.When.Fixed(); isConstant && keyword(n.Value) != "true" {
		c.failf(n, "when is a condition on the header, such as kind == %s", n.Value)
	}
	text := strings.Join(strings.Fields(n.Value), "")
	if other, isTaken := c.whens[text]; isTaken {
		c.failf(n, "the message %s has the same condition, so %s would never be read", other, k.Name)
	}
	c.whens[text] = k.Name
}
