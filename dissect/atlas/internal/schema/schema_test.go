package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
)

func define(id, parent, rest string) string {
	return fmt.Sprintf("<map>\n  <string name=\"id\">%s</string>\n  <string name=\"parent\">%s</string>\n  %s</map>\n", id, parent, rest)
}

var (
	common = "<atlas>\n" +
		define("animal", "game_entity", `<float name="mass">1.0f</float><int name="legs">4</int><list name="deprecated"><string>hp</string></list>`) +
		define("colour", "list", `<string name="element_type">int</string><int name="list_length">3</int>`) +
		define("mana", "float", `<string name="deprecated">use energy</string>`) + "</atlas>\n"
	game = "<atlas>" + define("snake", "animal", `<string name="legs">none</string>`) +
		define("chop", "action", `<int name="deprecated">1</int>`) + define("talk", "", `<int name="volume">0</int><int name="deprecated">0</int>`) +
		`<map><string name="id">centaur</string><list name="parents"><string>player</string><string>animal</string></list></map></atlas>`
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func findings(t *testing.T, s *Schema, packed string) string {
	t.Helper()
	value, err := codec.NewReader(codec.Packed, false).Parse([]byte(packed))
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	s.Check(object.Of(value), func(f Finding) { texts = append(texts, f.Text) })
	return strings.Join(texts, "\n")
}

func TestCheck(t *testing.T) {
	saved := "\ufeff<?xml version=\"1.0\"?>\r\n<!-- shared types -->\r\n" + strings.ReplaceAll(common, "\n", "\r\n")
	dir := folder(t, map[string]string{"a-game.xml": game, "common.XML": saved, "notes.txt": "hello"})
	for _, list := range []string{dir, dir + "/common.XML, " + dir + "/a-game.xml"} {
		s, err := Load(list)
		if err != nil || len(s.Flaws) > 0 {
			t.Fatal(err, s)
		}
		for packed, want := range map[string]string{
			"[$parent=snake@mass=2$legs=no(pos=#1@2#3)$any=thing]": "",
			"[$type=talk$category=op[args=]@stamp=5]":              "",
			"[$parent=dragon$objtype=class]":                       "",
			"[(parents=$dragon)]":                                  `no definition has the type "dragon"`,
			"[$parent=snake$mass=2]":                               `"mass" has type string and should have float, by the definition of "animal"`,
			"[$parent=centaur#legs=4]":                             `"legs" has type float and should have int`,
			"[$parent=centaur@username=4]":                         `"username" has type int`,
			"[$parent=talk$volume=11]":                             `"volume" has type string`,
			"[$parent=talk$serialno=1]":                            `"serialno" has type string`,
			"[(pos=#1#2)]":                                         `"pos" has 2 items and should have 3`,
			"[(colour=@1@2$3)]":                                    `"colour" holds an item of type string`,
			"[$parent=chop]":                                       `a-game.xml:5) is deprecated`,
			"[$parent=snake@hp=3]":                                 `"hp" is deprecated by the definition of "animal"`,
			"[#mana=3]":                                            `"mana" is deprecated`,
		} {
			if got := findings(t, s, packed); !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "\n") {
				t.Errorf("%s: got %q, want %q", packed, got, want)
			}
		}
	}
}

func TestFlaws(t *testing.T) {
	var chain strings.Builder
	for i := range 2000 {
		chain.WriteString(define(fmt.Sprint("t", i), fmt.Sprint("t", i+1), ""))
	}
	for want, content := range map[string]string{
		"cycle, a -> a;":           define("a", "a", ""),
		"cycle, a -> b -> c -> a;": define("a", "b", "") + define("b", "c", "") + define("c", "a", "") + define("d", "a", ""),
		"which is not defined":     define("a", "b", ""),
		"limit of 64 types":        chain.String() + define("t2000", "root", ""),
	} {
		s, err := Load(folder(t, map[string]string{"x.xml": content}))
		if err != nil {
			t.Fatal(err)
		}
		if len(s.Flaws) != 1 || !strings.Contains(s.Flaws[0].Text, want) {
			t.Errorf("got %v, want one with %q", s.Flaws, want)
		}
	}
}

func TestRulesThatAreCommentedOut(t *testing.T) {
	s, err := Load(folder(t, map[string]string{
		"retired.xml": "<atlas><!--" + define("ox", "game_entity", "") + "--></atlas>",
		"pig.xml":     "<atlas>" + define("pig", `<!-- <string name="parent">ox</string> -->game_entity`, `<float name="mass"><!-- kg -->9</float>`) + "</atlas>",
	}))
	if err != nil {
		t.Fatal(err)
	}
	if got := findings(t, s, "[$parent=pig$mass=heavy]"); len(s.Flaws) > 0 || !strings.Contains(got, "should have float") {
		t.Errorf("flaws %v, findings %q", s.Flaws, got)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for want, content := range map[string]string{
		"x.xml:1: not Atlas XML":              `{"id": "pig"}`,
		"x.xml:8: not Atlas XML: a member of": define("a", "root", "") + define("b", "root", "<int/>"),
		"x.xml:5: a definition needs":         define("a", "root", "") + "<map/>",
		"x.xml:2: the file ends inside":       "<atlas>\n<map>",
		"x.xml: holds no definitions":         "",
		"UTF-8":                               "\xff\xfe<\x00",
	} {
		if _, err := Load(folder(t, map[string]string{"x.xml": content})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.xml")} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzDefinitions(f *testing.F) {
	f.Add(common)
	f.Add(game + define("root", "snake", ""))
	f.Fuzz(func(t *testing.T, content string) {
		s := newBase()
		if s.read("x.xml", []byte(content)) != nil {
			return
		}
		s.resolve()
		findings(t, s, "[$parent=snake$mass=2(colour=@1)]")
		for _, d := range s.types {
			for _, ancestor := range d.ancestors {
				if ancestor == d {
					t.Errorf("%s is its own ancestor", d)
				}
			}
		}
	})
}

func TestAServersOwnRuleFiles(t *testing.T) {
	s, err := Load(folder(t, map[string]string{"rules.xml": "<atlas>" +
		define("tree", "game_entity", `<map name="attributes"><map name="scale"><int name="default">0.8</int><strnig name="note">tall</strnig></map><map name="free"/></map>`) +
		define("grove", "archetype", "") + "</atlas>"}))
	if err != nil || len(s.Flaws) > 0 {
		t.Fatal(err, s)
	}
	if got := findings(t, s, "[$objtype=obj$parent=tree$scale=big$free=x]"); !strings.Contains(got, "scale") || strings.Contains(got, "free") {
		t.Errorf("got %q", got)
	}
}
