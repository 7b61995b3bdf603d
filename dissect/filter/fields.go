package filter

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/internal/expr"
	"github.com/tickshark/tickshark/dissect/unknown"
)

// addressField is the type of ip.src and its kin.
const addressField dissect.FieldType = "address"

// field is a name that a filter can use.
type field struct {
	dissect.FieldInfo
	read source
	// protocol and path locate a field of a message's tree.
	protocol, path string
	// choices are all the values of a text field that has few.
	choices []string
}

// catalog holds the fields by name.
type catalog struct {
	fields map[string]field
	open   []string // protocols that may have unlisted fields
}

// Fields lists the fields that belong to no protocol, such as ip.src.
func Fields() []dissect.FieldInfo {
	var infos []dissect.FieldInfo
	for _, f := range commonFields(nil) {
		infos = append(infos, f.FieldInfo)
	}
	return infos
}

func newCatalog(infos []dissect.Info) catalog {
	c := catalog{fields: map[string]field{}}
	infos = append([]dissect.Info{unknown.Info()}, infos...)
	for _, info := range infos {
		for _, f := range info.Fields {
			c.fields[f.Name] = treeField(info.Name, f)
			for name := f.Name; strings.Contains(name, "."); {
				name = name[:strings.LastIndexByte(name, '.')]
				if _, ok := c.fields[name]; !ok {
					c.fields[name] = treeField(info.Name, dissect.FieldInfo{Name: name, Type: dissect.AnyField})
				}
			}
		}
		c.fields[info.Name] = presence(info.Name, info.Title, func(s *state) bool {
			return s.Place.Flow != nil && s.Place.Flow.Protocol == info.Name
		})
		if info.OpenFields {
			c.open = append(c.open, info.Name)
		}
	}
	for _, f := range commonFields(infos) {
		c.fields[f.Name] = f
	}
	return c
}

func (c catalog) find(name string) (field, bool) {
	if f, ok := c.fields[name]; ok {
		return f, true
	}
	if protocol, _, _ := strings.Cut(name, "."); slices.Contains(c.open, protocol) && !strings.HasSuffix(name, ".") {
		return treeField(protocol, dissect.FieldInfo{Name: name, Type: dissect.AnyField}), true
	}
	return field{}, false
}

func (c catalog) isHyphenated(name string) bool {
	_, listed := c.fields[name]
	_, found := c.find(name)
	last := name[strings.LastIndexByte(name, '-')+1:]
	return listed || found && !strings.Contains(last, ".") && strings.Trim(last, "0123456789") != ""
}

func (c catalog) names() []string { return slices.Sorted(maps.Keys(c.fields)) }

func common(name string, of dissect.FieldType, help string, read source) field {
	return field{FieldInfo: dissect.FieldInfo{Name: name, Type: of, Help: help}, read: read}
}

// presence is a field that is either there or not, as a protocol is.
func presence(name, help string, isThere test) field {
	return common(name, dissect.AnyField, help, func(s *state) {
		if isThere(s) {
			s.push(expr.Value{})
		}
	})
}

func ofMessage(read source) source {
	return func(s *state) {
		if s.Message != nil {
			read(s)
		}
	}
}

func ofFlow(text func(*dissect.Flow) string) source {
	return func(s *state) {
		if s.Place.Flow != nil && text(s.Place.Flow) != "" {
			s.pushText(text(s.Place.Flow))
		}
	}
}

func ofAlerts(text func(*dissect.Alert) string) source {
	return func(s *state) {
		for i := range s.Alerts {
			s.pushText(text(&s.Alerts[i]))
		}
	}
}

func commonFields(infos []dissect.Info) []field {
	frame := func(s *state) {
		number := s.Place.Frame
		if s.Place.Flow != nil {
			_, number = s.Place.InFile()
		}
		s.push(expr.Int(int64(number)))
	}
	source := func(s *state) {
		if s.Place.Flow != nil {
			name, _ := s.Place.InFile()
			s.pushText(name)
		}
	}
	kind := common("kind", dissect.TextField, "The kind of the message", ofMessage(func(s *state) { s.pushText(s.Message.Kind) }))
	protocol := common("protocol", dissect.TextField, "The name of the protocol", ofFlow(func(f *dissect.Flow) string { return f.Protocol }))
	code := common("alert.code", dissect.TextField, "The code of an alert", ofAlerts(func(a *dissect.Alert) string { return a.Code }))
	for _, info := range infos {
		kind.choices = append(kind.choices, info.Kinds...)
		protocol.choices = append(protocol.choices, info.Name)
		for _, alert := range info.Alerts {
			code.choices = append(code.choices, alert.Code)
		}
	}
	severity := common(severityName, dissect.TextField, "note, warning or error, in that order", ofAlerts(func(a *dissect.Alert) string { return string(a.Severity) }))
	severity.choices = severities
	return slices.Concat([]field{
		common("frame", dissect.NumberField, "The number of the packet in its file", frame),
		common("frame.number", dissect.NumberField, "The same as frame", frame),
		common("source", dissect.TextField, "The name of the file that holds the packet", source),
		protocol, kind,
		common("tick", dissect.NumberField, "The newest tick that the message carries", ofMessage(func(s *state) {
			if s.Message.HasTick {
				s.push(expr.Int(s.Message.Tick))
			}
		})),
		common("summary", dissect.TextField, "The message in one line", ofMessage(func(s *state) {
			start := len(s.text)
			s.text = s.Message.AppendSummary(s.text)
			s.push(expr.Bytes(s.text[start:]))
		})),
		common("data", dissect.BytesField, "The bytes of the message", ofMessage(func(s *state) { s.push(expr.Bytes(s.Message.Data)) })),
		presence("alert", "The packet raised an alert", func(s *state) bool { return len(s.Alerts) > 0 }),
		code, severity,
		common("alert.text", dissect.TextField, "What an alert says", ofAlerts(func(a *dissect.Alert) string { return a.Text })),
	},
		addressFields("ip", "IPv4 or IPv6", netip.Addr.IsValid), addressFields("ipv6", "IPv6", netip.Addr.Is6),
		portFields(capture.UDP), portFields(capture.TCP))
}

const severityName = "alert.severity"

var severities = []string{string(dissect.Note), string(dissect.Warning), string(dissect.Error)}

// ofEnds reads the sender (0), the recipient (1) or both.
func ofEnds(read func(*state, netip.AddrPort), ends ...dissect.Side) source {
	return func(s *state) {
		if s.Place.Flow == nil || !s.Place.Src().IsValid() {
			return
		}
		for _, end := range ends {
			read(s, s.Place.Flow.Ends[s.Place.From^end])
		}
	}
}

func addressFields(name, title string, belongs func(netip.Addr) bool) []field {
	read := func(s *state, end netip.AddrPort) {
		if address := end.Addr().Unmap().WithZone(""); belongs(address) {
			start := len(s.text)
			s.text, _ = address.AppendBinary(s.text)
			s.push(expr.Value{Kind: expr.Address, Bits: uint64(address.BitLen()), Data: s.text[start:]})
		}
	}
	return []field{
		common(name, dissect.AnyField, "The packet is "+title, ofEnds(read, 0)),
		common(name+".src", addressField, "The sender's "+title+" address", ofEnds(read, 0)),
		common(name+".dst", addressField, "The recipient's "+title+" address", ofEnds(read, 1)),
		common(name+".addr", addressField, "Either "+title+" address", ofEnds(read, 0, 1)),
	}
}

func portFields(transport capture.Transport) []field {
	read := func(s *state, end netip.AddrPort) {
		if s.Place.Flow.Transport == transport {
			s.push(expr.Uint(uint64(end.Port())))
		}
	}
	name, title := transport.String(), strings.ToUpper(transport.String())
	return []field{
		common(name, dissect.AnyField, "The packet is "+title, ofEnds(read, 0)),
		common(name+".srcport", dissect.NumberField, "The sender's "+title+" port", ofEnds(read, 0)),
		common(name+".dstport", dissect.NumberField, "The recipient's "+title+" port", ofEnds(read, 1)),
		common(name+".port", dissect.NumberField, "Either "+title+" port", ofEnds(read, 0, 1)),
	}
}
