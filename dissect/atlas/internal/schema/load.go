package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
	"github.com/tickshark/tickshark/dissect/value"
)

const (
	maxFileSize = codec.MaxSize
	maxTypes    = 100_000
)

// Load returns the base types, and on top of them the definitions in a list of
// files and folders. The list may be empty.
func Load(list string) (*Schema, error) {
	s := newBase()
	for _, path := range splitPaths(list) {
		files, err := findFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if err := s.loadFile(file); err != nil {
				return nil, err
			}
		}
	}
	s.resolve()
	return s, nil
}

// splitPaths splits at commas and as PATH is split, unless the whole is a path.
func splitPaths(list string) (paths []string) {
	if _, err := os.Stat(list); err == nil {
		return []string{list}
	}
	for _, path := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || r == os.PathListSeparator }) {
		paths = append(paths, strings.TrimSpace(path))
	}
	return paths
}

func findFiles(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // opening it gives the error
	}
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch isHidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case !isHidden && !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".xml"):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder holds no .xml file", path)
	}
	return files, err
}

func (s *Schema) loadFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return err
	}
	if len(content) > maxFileSize {
		return fmt.Errorf("%s: larger than the limit of %d MB", path, maxFileSize>>20)
	}
	return s.read(path, content)
}

// comment may stand in a rule file even within a string or a number.
var comment = regexp.MustCompile(`(?s)<!--.*?-->`)

func (s *Schema) read(path string, content []byte) error {
	if bytes.IndexByte(content[:min(4, len(content))], 0) >= 0 {
		return fmt.Errorf("%s: not text in UTF-8; save it so", path)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	content = comment.ReplaceAllFunc(content, func(text []byte) []byte { return bytes.Repeat([]byte("\n"), bytes.Count(text, []byte("\n"))) })
	line, counted := 1, 0
	where := func(offset int) string {
		line, counted = line+bytes.Count(content[counted:offset], []byte("\n")), offset
		return fmt.Sprintf("%s:%d", path, line)
	}
	r := codec.NewRulesReader()
	r.Feed(content)
	for count := 0; ; count++ {
		switch event := r.Next(); {
		case event == codec.Failed:
			return fmt.Errorf("%s: not Atlas XML: %s", where(r.Err().Start+r.Err().Offset), r.Err().Reason)
		case event == codec.NeedMore && r.Unread() > 0:
			return fmt.Errorf("%s: the file ends inside what begins here", where(r.Offset()))
		case event == codec.NeedMore && count == 0 && !bytes.Contains(content, []byte("<atlas")):
			return fmt.Errorf("%s: holds no definitions", path)
		case event == codec.NeedMore:
			return nil
		}
		_, root := r.Message()
		if err := s.add(root, where(r.Offset())); err != nil {
			return fmt.Errorf("%s: %w", where(r.Offset()), err)
		}
	}
}

// notAttributes are the keys that describe a definition itself.
var notAttributes = []string{
	"id", "parent", "parents", "children", "objtype", "deprecated",
	"description", "long_description", "args_description", "example", "specification", "specification_file", "interface",
}

// add defines a type, or adds to one of the same name.
func (s *Schema) add(root *value.Value, origin string) error {
	name := nameIn(root.Get("id"))
	if name == "" {
		return errors.New(`a definition needs a <string name="id">`)
	}
	d := s.define(name)
	d.origin = origin
	if len(s.types) > maxTypes {
		return fmt.Errorf("more than the limit of %d types", maxTypes)
	}
	if parents := slices.Concat(namesIn(root.Get("parent")), namesIn(root.Get("parents"))); len(parents) > maxAncestors {
		return fmt.Errorf("more than the limit of %d parents", maxAncestors)
	} else if len(parents) > 0 {
		d.parents = parents
	}
	d.deprecate(root.Get("deprecated"))
	isCategorised := object.Of(root).IsDefinition()
	for _, member := range root.Items {
		switch key := member.Name; {
		case key == "element_type":
			d.elementType = nameIn(member)
		case key == "list_length":
			d.listLength = int(max(0, codec.IntOf(&member)))
		case slices.Contains(notAttributes, key), key == "category" && isCategorised:
		case key == "attributes" && member.Kind == value.Map:
			for _, attribute := range member.Items {
				d.setDefault(attribute.Name, attribute.Get("default"))
			}
		default:
			d.setDefault(key, member)
		}
	}
	return nil
}

// setDefault gives an attribute the type of its default value, if it has one.
func (d *definition) setDefault(name string, initial value.Value) {
	name = strings.Clone(name)
	switch kind := codec.KindOf(&initial); {
	case kind == codec.None:
		d.attributes[name] = shape{}
	case kind != codec.Missing && kind != d.attributes[name].kind:
		d.attributes[name] = shape{kind: kind}
	}
}

// deprecate takes a list of attributes, or any other value for the type itself.
func (d *definition) deprecate(mark value.Value) {
	switch codec.KindOf(&mark) {
	case codec.Missing:
	case codec.List:
		for _, name := range namesIn(mark) {
			d.deprecatedAttributes[name] = true
		}
	case codec.Int:
		d.isDeprecated = codec.IntOf(&mark) != 0
	default:
		d.isDeprecated = !slices.Contains([]string{"0", "no", "false"}, strings.ToLower(nameIn(mark)))
	}
}

func nameIn(v value.Value) string { return strings.Clone(strings.TrimSpace(codec.TextOf(v))) }

// namesIn takes a string or a list of them.
func namesIn(v value.Value) []string {
	names := []string{nameIn(v)}
	for _, item := range v.Items {
		names = append(names, nameIn(item))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
