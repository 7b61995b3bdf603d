package describe

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/describe/internal/run"
	"github.com/tickshark/tickshark/dissect/value"
)

var pathPattern = regexp.MustCompile(`^[\pL\pN_$]+(?:[-.][\pL\pN_$]+)*$`)

// memberInfo is what the compiler knows of a document, or of one of its members.
type memberInfo struct {
	message  protoreflect.MessageDescriptor // its type, if that is a declared message
	declared protoreflect.FieldDescriptor
	named    map[string]*run.Field // its members so far
}

func (i *memberInfo) schema() protoreflect.MessageDescriptor {
	if i == nil {
		return nil
	}
	return i.message
}

func (i *memberInfo) sort() sort {
	if i.declared == nil {
		return anySort
	}
	switch fieldTypeOf(i.declared) {
	case dissect.TextField, dissect.BytesField:
		return textSort
	case dissect.AnyField:
		return anySort
	}
	return numberSort
}

// enumNames returns nil for anything but a declared enum.
func (i *memberInfo) enumNames() (names []string) {
	if i == nil || i.declared == nil || i.declared.Enum() == nil {
		return nil
	}
	values := i.declared.Enum().Values()
	for j := range values.Len() {
		names = append(names, string(values.Get(j).Name()))
	}
	return names
}

// lookUpEncoding returns nil for a type that is no encoding, and no message of a .proto file.
func (c *compiler) lookUpEncoding(name string) (*run.Encoding, protoreflect.MessageDescriptor) {
	schema := c.schemas[name]
	switch word := keyword(name); {
	case schema != nil || word == "protobuf":
		read := func(b *value.Builder, data []byte) (value.Value, error) { return b.ReadProtobuf(data, schema) }
		return &run.Encoding{Title: "protobuf", Read: read, IsProtobuf: true, HasSecrets: namesSecret(schema, map[protoreflect.FullName]bool{})}, schema
	case word == "json":
		return &run.Encoding{Title: "JSON", Read: (*value.Builder).ReadJSON, IsText: true, HasSecrets: true}, nil
	case word == "msgpack" || word == "messagepack":
		return &run.Encoding{Title: "MessagePack", Read: (*value.Builder).ReadMessagePack, HasSecrets: true}, nil
	}
	return nil, nil
}

func (c *compiler) encodingNames() []string {
	return append([]string{"json", "msgpack", "protobuf"}, slices.Sorted(maps.Keys(c.schemas))...)
}

// encoded returns the scope of a message whose options may give it an encoding.
func (c *compiler) encoded(o options, outer *run.Block) *run.Block {
	b, n := &run.Block{Outer: outer}, o["encoding"]
	if n == nil {
		if o["secret"] != nil {
			c.failf(o["secret"], "this secret lists the members of an encoding, which must stand beside it; a field takes secret: true")
		}
		return b
	}
	if e, _ := c.lookUpEncoding(c.text(n)); e == nil {
		c.failUnknown(n, "encoding", c.encodingNames())
	}
	if c.follow(outer, run.WholeDocument) != nil {
		c.failf(n, "all the messages already have an encoding")
	}
	f := &run.Field{Name: run.WholeDocument, Path: run.WholeDocument, Scope: b}
	b.Fields = []*run.Field{f}
	c.field(f, n, options{"type": n, "secret": o["secret"]})
	return b
}

// documentField compiles a field whose type is an encoding.
func (c *compiler) documentField(f *run.Field, key *yaml.Node, o options) {
	e, schema := c.lookUpEncoding(o["type"].Value)
	if listsSecrets(o) {
		for _, n := range c.items(o["secret"]) {
			if strings.Contains(c.text(n), ".") {
				c.failf(n, "give the member's own name; it is a secret at any depth")
			}
			e.SecretNames, e.HasSecrets = append(e.SecretNames, n.Value), true
		}
	}
	if e.HasSecrets {
		c.secrets++
	}
	if e.IsProtobuf && f.Length == nil {
		c.needRest(key)
	}
	c.nest(f, run.Nested{Encoding: e, IsTyped: schema != nil}, &memberInfo{message: schema})
}

func listsSecrets(o options) bool { return o["secret"] != nil && o["secret"].Kind == yaml.SequenceNode }

func (c *compiler) nest(f *run.Field, n run.Nested, info *memberInfo) {
	n.Cursor, n.Doubt = c.p.CursorCount, "a message that has no single "+f.Path+" for a role; if that may be, give the role an if"
	f.Nested, c.members[f], info.named = &n, info, map[string]*run.Field{}
	c.p.CursorCount++
}

// member returns nil if a .proto file says that the parent has none of that name.
func (c *compiler) member(parent *run.Field, name string) *run.Field {
	outer := c.members[parent]
	if f := outer.named[name]; f != nil {
		return f
	}
	n, info := run.Nested{Encoding: parent.Nested.Encoding, Parent: parent, Position: -1}, &memberInfo{}
	number, err := strconv.ParseUint(name, 10, 29)
	switch {
	case !pathPattern.MatchString(name):
		return nil
	case outer.message != nil:
		info.declared = outer.message.Fields().ByName(protoreflect.Name(name))
		if info.declared == nil {
			return nil
		}
		n.IsTyped = true
		if !info.declared.IsMap() {
			info.message = info.declared.Message()
		}
		if info.declared.ContainingOneof() == nil { // proto3 makes one of each optional field
			n.Zero = new(value.ProtobufDefault(info.declared))
		}
	case outer.declared != nil && outer.declared.IsMap():
		n.IsTyped, info.declared, info.message = true, outer.declared.MapValue(), outer.declared.MapValue().Message()
	case outer.declared != nil || n.IsProtobuf && err != nil:
		return nil
	case n.IsProtobuf:
		n.Zero = new(value.OfUint(0))
	case err == nil:
		n.Position = int(number)
	}
	f := &run.Field{Name: name, Path: run.JoinPath(parent.Path, name), Scope: parent.Scope, List: parent.List, Slot: parent.Slot}
	n.Secrecy = max(parent.Nested.Secrecy, n.SecrecyOf(name), dissect.SecrecyWithin(parent.Name, name))
	f.Form, f.IsSecret = run.MemberForm, parent.IsSecret || n.Secrecy == dissect.Secret
	c.nest(f, n, info)
	outer.named[name] = f
	return f
}

// lineage returns the document of a member, and the members from there down to it.
func lineage(f *run.Field) (fields []*run.Field) {
	for ; f != nil && f.Nested != nil; f = f.Nested.Parent {
		fields = append(fields, f)
	}
	slices.Reverse(fields)
	return fields
}
