package describe

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// protocol is a compiled description. It does not change.
type protocol struct {
	info  dissect.Info
	ports []uint16
	// joinsLayer means that the messages of a layer are pieces of one stream.
	joinsLayer bool

	// A packet is an envelope around one or more messages, each of which is an
	// envelope around the fields of one kind.
	packet, message envelope
	repeats         bool        // a packet may hold several messages
	count           *expression // how many; nil for as many as fit
	shared          *block      // the document that every message has after its header, if any
	kinds           []*kind

	texts                                      [][]byte // the constants of expressions
	slots, keptLists, cursorCount, memoryCount int
	timing
	machines sync.Pool // for views
}

// timing is what the roles say about a protocol's matches as a whole.
type timing struct {
	ownClocks bool
	matchID   *expression
	// narrowest and widest are widths of ticks, in bits.
	narrowest, widest int
	hasTicks          bool // some role is not setup
	hasEchoes         bool
	inherits          bool // some role does
	namesPlayers      bool
	statesRelays      bool // so that they need not be guessed
}

func (p *protocol) isStream(f *dissect.Flow) bool {
	return f.IsStream() || f.Over != "" && p.joinsLayer
}

// envelope is what surrounds the content of a packet or a message.
type envelope struct {
	header, trailer *block
	// size counts the whole, or only the body if sizeIsBody. It may be nil.
	size        *expression
	sizeIsBody  bool
	trailerBits int    // 0 unless the trailer has a fixed size
	body        *field // a name for the content, for checksums
}

func (e *envelope) isEmpty() bool { return len(e.header.fields)+len(e.trailer.fields) == 0 }

// kind is one of the description's messages.
type kind struct {
	name       string
	when       *expression // nil if the kind is known by fitting
	fields     *block
	roles      []*role
	naming     *naming
	memories   []*memory
	counters   []counter
	template   []piece // of its summary
	hasSecrets bool
}

// mayMatter reports whether a verdict may rest on a message of this kind.
func (k *kind) mayMatter() bool { return len(k.roles) > 0 }

// takesAll reports whether every message is of this kind.
func (k *kind) takesAll() bool {
	if k.when != nil {
		n, isConstant := k.when.fixed()
		return isConstant && n != 0
	}
	if len(k.fields.fields) != 1 {
		return false
	}
	f := k.fields.fields[0]
	isUnchecked := f.when == nil && f.allowed == nil && f.condition == nil
	return isUnchecked && (f.form == bytesForm || f.form == textForm) && !f.isTerminated && f.length != nil && *f.length == length{}
}

// Info implements dissect.Protocol.
func (p *protocol) Info() dissect.Info { return p.info }

// New implements dissect.Protocol.
func (p *protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	d := &dissector{protocol: p, out: out, machine: newMachine(p), hosts: map[netip.AddrPort]bool{}}
	d.machine.hidesSecrets = p.info.Secrets && !config.ShowSecrets
	d.view = &view{protocol: p, hidesSecrets: d.machine.hidesSecrets}
	return d, nil
}

// compiler turns the YAML into a protocol.
type compiler struct {
	source
	p       *protocol
	folder  string
	types   map[string]*yaml.Node
	schemas map[string]protoreflect.MessageDescriptor
	members map[*field]*memberInfo
	// inRole and walksDocument say what the current expression is for.
	inRole, walksDocument bool
	whens                 map[string]string // the messages, by their conditions
	order                 byteOrder
	depth                 int
	isFramed              bool // the end of the current message is known, so rest has a meaning
	isSecret              bool // the current field is, or one around it
	secrets               int  // fields so far

	// These wait until all the messages are known.
	optional, inheriting []*field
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
	c.p = &protocol{}
	p := c.p
	p.machines.New = func() any { return newMachine(p) }
	o := c.options(root, "key", "protocol: mygame", protocolKeys...)
	c.identity(root, o)
	c.transports(o)
	c.loadProtos(o["proto"])
	c.order = c.byteOrder(o, byteOrder{})
	c.types, c.whens = map[string]*yaml.Node{}, map[string]string{}
	types := c.entries(o["types"], "point: {fields: {x: i16, y: i16}}")
	for _, e := range types {
		if c.types[c.identifier(e.key)] = e.value; isTypeName(e.key.Value) {
			c.failf(e.key, "%s is a built-in type; choose another name", e.key.Value)
		}
	}

	c.isFramed = !slices.Contains(p.info.Transports, capture.TCP) && !p.joinsLayer
	c.open(&p.packet, nil, o["packet_header"], o["packet_size"], nil)
	if n := o["repeat"]; n != nil && keyword(n.Value) != "false" {
		if p.repeats = true; !c.meansRest(n, p.packet.header) {
			p.count = c.numeric(n, p.packet.header).expression
		} else if p.packet.isEmpty() && o["packet_header"] == nil && o["packet_trailer"] == nil && !c.isFramed {
			p.repeats = slices.Contains(p.info.Transports, capture.UDP) || len(p.info.Over) > 0 && !p.joinsLayer // a stream repeats by itself
		} else {
			c.needRest(n)
		}
	}
	c.open(&p.message, p.packet.header, o["header"], o["size"], o["body_size"])
	p.shared = c.encoded(o, p.message.header)
	c.close(&p.message, o["trailer"])
	c.close(&p.packet, o["packet_trailer"])
	p.ownClocks = c.boolean(o["own_clocks"])
	p.matchID = c.expression(o["match"], p.shared)
	c.kinds(root, o)
	for _, e := range types { // so that nothing can hide in one that is never used
		c.primitive(e.key, c.spec(e.value))
	}
	p.info.Secrets = c.secrets > 0
	c.document()
}

func (c *compiler) identity(root *yaml.Node, o options) {
	info := &c.p.info
	if o["protocol"] == nil {
		c.failf(root, "the description needs a name: add a line such as protocol: mygame")
		return
	}
	if info.Name = strings.ToLower(c.identifier(o["protocol"])); slices.Contains(reservedNames, info.Name) {
		c.failf(o["protocol"], "%s has a meaning of its own in filters; choose another name", info.Name)
	}
	info.Title = dissect.Printable(cmp.Or(c.text(o["title"]), "Described in "+c.name))
}

func (c *compiler) transports(o options) {
	info := &c.p.info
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
	if c.p.joinsLayer = c.boolean(o["stream"]); c.p.joinsLayer && (info.Over == nil || slices.Contains(info.Over, dissect.ENet)) {
		c.failf(o["stream"], "stream is for transport: kcp or websocket")
	}
	for _, n := range c.items(o["port"]) {
		c.p.ports = append(c.p.ports, uint16(c.number(n, 1, 65535)))
	}
}

// open compiles the part of an envelope that comes before its body.
func (c *compiler) open(e *envelope, outer *block, header, size, bodySize *yaml.Node) {
	e.header, e.trailer = c.block(header, &block{outer: outer}), &block{}
	e.body = &field{name: "body"}
	c.allot(e.body, header)
	if size != nil && bodySize != nil {
		c.failf(bodySize, "give size or body_size, not both")
	}
	if n := cmp.Or(size, bodySize); n != nil {
		e.size, e.sizeIsBody, c.isFramed = c.numeric(n, e.header).expression, size == nil, true
	}
}

func (c *compiler) close(e *envelope, trailer *yaml.Node) {
	e.trailer = c.block(trailer, &block{outer: e.header})
	if bits, ok := e.trailer.fixedBits(); ok {
		e.trailerBits = (bits + 7) &^ 7
	}
	c.bindChecksums(e.header, e.trailer, e.body)
	c.bindChecksums(e.trailer, e.trailer, e.body)
}

func (c *compiler) kinds(root *yaml.Node, top options) {
	if isNull(top["messages"]) {
		if top["fields"] == nil && top["encoding"] == nil && c.p.message.isEmpty() {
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
		if len(c.p.kinds) == maxKinds {
			c.failf(e.key, "there are more than %d messages", maxKinds)
		}
		if i := slices.IndexFunc(c.p.kinds, (*kind).takesAll); i >= 0 {
			c.failf(e.key, "any message fits %s, so %s would never be read; put %[1]s last", c.p.kinds[i].name, e.key.Value)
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
	k := &kind{name: name}
	c.text(o["help"])
	if o["when"] != nil {
		k.when = c.expression(o["when"], p.shared)
		c.checkWhen(k, o["when"])
	}
	secrets := c.secrets
	k.fields = c.block(o["fields"], c.encoded(o, p.shared))
	k.hasSecrets = c.secrets > secrets
	c.bindChecksums(k.fields, k.fields, p.message.body)
	// Roles are read once the message is whole, so they see its trailer too.
	scope := &block{outer: k.fields, fields: p.message.trailer.fields}
	c.roles(k, o, scope)
	for _, key := range []string{"sequence", "ack"} {
		if n := cmp.Or(o[key], top[key]); n != nil {
			k.counters = append(k.counters, c.counter(n, scope, key == "ack"))
		}
	}
	k.template = c.template(cmp.Or(o["summary"], top["summary"]), scope)
	p.kinds, p.info.Kinds = append(p.kinds, k), append(p.info.Kinds, name)
}

// checkWhen refuses a condition that would hide one of the messages.
func (c *compiler) checkWhen(k *kind, n *yaml.Node) {
	if _, isConstant := k.when.fixed(); isConstant && keyword(n.Value) != "true" {
		c.failf(n, "when is a condition on the header, such as kind == %s", n.Value)
	}
	text := strings.Join(strings.Fields(n.Value), "")
	if other, isTaken := c.whens[text]; isTaken {
		c.failf(n, "the message %s has the same condition, so %s would never be read", other, k.name)
	}
	c.whens[text] = k.name
}

// document lists the fields for filters. A name that has several types in
// different messages may be compared with anything.
func (c *compiler) document() {
	p := c.p
	blocks := []*block{p.packet.header, p.message.header, p.shared}
	for _, k := range p.kinds {
		blocks = append(blocks, k.fields)
	}
	index := map[string]int{}
	add := func(path string, of dissect.FieldType, help string) {
		i, ok := index[path]
		if !ok {
			index[path] = len(p.info.Fields)
			p.info.Fields = append(p.info.Fields, dissect.FieldInfo{Name: p.info.Name + "." + path, Type: of, Help: help})
		} else if p.info.Fields[i].Type != of {
			p.info.Fields[i].Type = dissect.AnyField
		}
	}
	if len(p.info.Over) > 0 {
		add(channelName, dissect.NumberField, "ENet's channel, or WebSocket's opcode")
	}
	for _, b := range append(blocks, p.message.trailer, p.packet.trailer) {
		for _, f := range b.fields {
			c.list(f, add)
		}
	}
}

func (c *compiler) list(f *field, add func(path string, of dissect.FieldType, help string)) {
	f = f.element()
	if f.nested != nil {
		c.p.info.OpenFields = true
		for _, info := range schemaFields(c.members[f].schema()) {
			add(joinPath(f.path, info.Name), info.Type, info.Help)
		}
		if f.name == wholeDocument {
			return
		}
	}
	of := dissect.NumberField
	switch {
	case f.form == groupForm || f.enum != nil || f.nested != nil:
		of = dissect.AnyField
	case f.form == textForm || f.format == dottedFormat:
		of = dissect.TextField
	case f.form == bytesForm:
		of = dissect.BytesField
	case f.isBool:
		of = dissect.BoolField
	}
	add(f.path, of, f.help)
	if f.checksum != nil {
		add(f.path+okSuffix, dissect.BoolField, "Whether "+f.name+" is right")
	}
	if f.members != nil {
		for _, member := range f.members.fields {
			c.list(member, add)
		}
	}
}
