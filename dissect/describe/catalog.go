package describe

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
)

// catalog lists the fields for filters. A name that has several types in
// different messages may be compared with anything.
func (c *compiler) catalog() {
	p := c.p
	blocks := []*run.Block{p.Packet.Header, p.Message.Header, p.Shared}
	for _, k := range p.Kinds {
		blocks = append(blocks, k.Fields)
	}
	index := map[string]int{}
	add := func(path string, of dissect.FieldType, help string) {
		i, ok := index[path]
		if !ok {
			index[path] = len(p.About.Fields)
			p.About.Fields = append(p.About.Fields, dissect.FieldInfo{Name: p.About.Name + "." + path, Type: of, Help: help})
		} else if p.About.Fields[i].Type != of {
			p.About.Fields[i].Type = dissect.AnyField
		}
	}
	if len(p.About.Over) > 0 {
		add(run.ChannelName, dissect.NumberField, "ENet's channel, or WebSocket's opcode")
	}
	for _, b := range append(blocks, p.Message.Trailer, p.Packet.Trailer) {
		for _, f := range b.Fields {
			c.list(f, add)
		}
	}
}

func (c *compiler) list(f *run.Field, add func(path string, of dissect.FieldType, help string)) {
	f = f.Element()
	if f.Nested != nil {
		c.p.About.OpenFields = true
		for _, info := range schemaFields(c.members[f].schema()) {
			add(run.JoinPath(f.Path, info.Name), info.Type, info.Help)
		}
		if f.Name == run.WholeDocument {
			return
		}
	}
	of := dissect.NumberField
	switch {
	case f.Form == run.GroupForm || f.Enum != nil || f.Nested != nil:
		of = dissect.AnyField
	case f.Form == run.TextForm || f.Format == run.DottedFormat:
		of = dissect.TextField
	case f.Form == run.BytesForm:
		of = dissect.BytesField
	case f.IsBool:
		of = dissect.BoolField
	}
	add(f.Path, of, f.Help)
	if f.Checksum != nil {
		add(f.Path+run.OkSuffix, dissect.BoolField, "Whether "+f.Name+" is right")
	}
	if f.Members != nil {
		for _, member := range f.Members.Fields {
			c.list(member, add)
		}
	}
}
