package describe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tickshark/tickshark/dissect"
)

const (
	maxProtoSize = 4 << 20
	// listedDepth is how deep the fields of a message are listed for filters.
	listedDepth = 6
)

// loadProtos makes types of the messages in .proto files, and in those that they import.
func (c *compiler) loadProtos(n *yaml.Node) {
	c.schemas = map[string]protoreflect.MessageDescriptor{}
	for _, item := range c.items(n) {
		path := c.text(item)
		if filepath.Ext(path) != ".proto" {
			c.failf(item, "proto takes the name of a .proto file, from the description's folder")
			return
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.folder, path)
		}
		resolver := &protocompile.SourceResolver{ImportPaths: []string{filepath.Dir(path), c.folder}, Accessor: c.openProto}
		protoc := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver), MaxParallelism: 1}
		files, err := protoc.Compile(context.Background(), filepath.Base(path))
		if errors.Is(err, fs.ErrNotExist) {
			c.failf(item, "%v; files are sought from the description's folder", err)
		}
		if err != nil {
			c.failf(item, "%v", err)
			return
		}
		c.addSchemas(files[0], map[string]bool{})
	}
}

func (c *compiler) openProto(path string) (io.ReadCloser, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxProtoSize {
		return nil, fmt.Errorf("%s is no file of up to %d MB", path, maxProtoSize>>20)
	}
	c.p.ProtoFiles = append(c.p.ProtoFiles, path)
	return os.Open(path)
}

// addSchemas names each message in full, and without its package if no earlier one has that name.
func (c *compiler) addSchemas(file protoreflect.FileDescriptor, added map[string]bool) {
	if added[file.Path()] {
		return
	}
	added[file.Path()] = true
	var add func(prefix string, messages protoreflect.MessageDescriptors)
	add = func(prefix string, messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			message := messages.Get(i)
			name := prefix + string(message.Name())
			c.schemas[string(message.FullName())] = message
			if c.schemas[name] == nil {
				c.schemas[name] = message
			}
			add(name+".", message.Messages())
		}
	}
	add("", file.Messages())
	for i := range file.Imports().Len() {
		c.addSchemas(file.Imports().Get(i), added)
	}
}

// namesSecret reports whether a message may hold a secret, by its name or as the key of a map.
func namesSecret(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) bool {
	if message == nil || seen[message.FullName()] {
		return false
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		f := message.Fields().Get(i)
		name := string(f.Name())
		ownsKey := f.Message() != nil && dissect.OwnsKey(name)
		if dissect.SecrecyOf(name) != dissect.Public || ownsKey || f.IsMap() || namesSecret(f.Message(), seen) {
			return true
		}
	}
	return false
}

// schemaFields lists a message's fields by their paths, the outermost first, up to the limits.
func schemaFields(message protoreflect.MessageDescriptor) (infos []dissect.FieldInfo) {
	type branch struct {
		prefix  string
		message protoreflect.MessageDescriptor
		depth   int
	}
	for queue := []branch{{message: message}}; message != nil && len(queue) > 0 && len(infos) < maxFields; queue = queue[1:] {
		b := queue[0]
		for i := range b.message.Fields().Len() {
			f := b.message.Fields().Get(i)
			info := dissect.FieldInfo{Name: b.prefix + string(f.Name()), Type: fieldTypeOf(f), Help: f.Kind().String()}
			if f.Message() != nil && !f.IsMap() && b.depth < listedDepth {
				info.Help, queue = string(f.Message().Name()), append(queue, branch{info.Name + ".", f.Message(), b.depth + 1})
			}
			infos = append(infos, info)
		}
	}
	return infos
}

func fieldTypeOf(f protoreflect.FieldDescriptor) dissect.FieldType {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return dissect.AnyField
	case protoreflect.StringKind, protoreflect.EnumKind:
		return dissect.TextField
	case protoreflect.BytesKind:
		return dissect.BytesField
	case protoreflect.BoolKind:
		return dissect.BoolField
	}
	return dissect.NumberField
}
