package value

import (
	"fmt"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Value {
	t.Helper()
	v, err := ReadJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{`{"a":1.0,"b":1e-07}`, `{"b":0.0000001,"a":1}`, ``},
		{`[0.1]`, `[0.10000000000000001]`, ``},
		{`[18446744073709551615]`, `[18446744073709551614]`, `[0] [18446744073709551615 18446744073709551614]`},
		{`{"units":[{"id":3},{"id":7,"pos":{"x":1}}]}`, `{"units":[{"id":7,"pos":{"x":2}}]}`, `units[id=3] [{id: 3} ];units[id=7].pos.x [1 2]`},
		{`{"u":[{"id":1},{"id":2}]}`, `{"u":[{"id":2},{"id":1}]}`, `u reordered`},
		{`{"u":[1,2]}`, `{"u":[2,1]}`, `u reordered`},
		{`[{"id":1,"x":1},{"id":1,"x":2}]`, `[{"id":1,"x":1},{"id":1,"x":3}]`, `[1].x [2 3]`},
		{`{"k":1,"k":2,"k":3}`, `{"k":1,"k":2,"k":4}`, `k#3 [3 4]`},
		{`{"t":null}`, `{"t":[9]}`, `t [null [9]]`},
	} {
		a, b := parse(t, c.a), parse(t, c.b)
		var got []string
		for _, change := range Diff(a, b) {
			if change.Reordered {
				got = append(got, change.Path.String()+" reordered")
			} else {
				got = append(got, fmt.Sprint(change.Path, change.Values))
			}
			if !Equal(a.At(change.Path), change.Values[0]) {
				t.Errorf("%s does not lead to its value in %s", change.Path, c.a)
			}
		}
		if strings.Join(got, ";") != c.want || (a.Hash() == b.Hash()) != (c.want == "") {
			t.Errorf("%s against %s: got %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

func TestULPs(t *testing.T) {
	for _, c := range []struct {
		a, b     string
		distance uint64
		bits     int
	}{
		{"0.8699999", "0.86999995", 1, 32},
		{"0.30000000000000004", "0.3", 1, 64},
		{"-1e-45", "1e-45", 2, 32},
		{"200", "199", 0, 0},
		{"NaN", "1.5", 0, 0},
	} {
		distance, bits, _ := ULPs(Value{Kind: Number, Text: c.a}, Value{Kind: Number, Text: c.b})
		if distance != c.distance || bits != c.bits {
			t.Errorf("%s to %s: got %d of %d bits", c.a, c.b, distance, bits)
		}
	}
}

func TestPathAndRange(t *testing.T) {
	const text, where = `{"units": [{"id": 7, "at": [4, "five"]}]} rest`, "units[id=7].at[1]"
	path := Path{{Name: "units"}, {Kind: ByID, Name: "id", ID: "7"}, {Name: "at"}, {Kind: ByPosition, Index: 1}}
	if path.String() != where || path.General() != "units[].at[]" {
		t.Fatal(path)
	}
	root := parse(t, text)
	if v := root.At(path); text[v.Start:v.End] != `"five"` || text[root.End:] != " rest" {
		t.Errorf("got %+v in %+v", v, root)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5e3,{"id":null}],"a":"\u00e9"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, _ := ReadJSON(data)
		if v.Start > v.End || v.End > len(data) || len(Diff(v, v)) > 0 {
			t.Errorf("got %+v", v)
		}
	})
}

func TestPrinted(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": [1, NaN,], "b": "\u00e9\n"} rest`:                         "{a: [1, NaN], b: é\n}",
		"Unit {\n  id: 7,\n  target: Some(\n    9,\n  ),\n  k: A::B,\n}": "Unit{id: 7, target: Some(9), k: A::B}",
		`{'pos': (1.5, -2), 3: None}`:                                    "{pos: [1.5, -2], 3: None}",
		`Unit { Id = 7, Pos = Vec(x=1, y=2) }`:                           "Unit{Id: 7, Pos: Vec{x: 1, y: 2}}",
		`{"tick":30,"che{"tick":0}`:                                      "",
		`{ "n": &"orc", "at": <1, 2> }`:                                  "{n: orc, at: [1, 2]}",
		`{"a":`:                                                          "",
	} {
		v, err := ReadPrinted(text)
		if (err != nil) != (want == "") || err == nil && v.String() != want {
			t.Errorf("%s: got %s, %v", text, v, err)
		}
	}
}

func FuzzPrinted(f *testing.F) {
	f.Add(`S { a: [1, 'x'], "b" => T(k=2) }`)
	f.Fuzz(func(t *testing.T, text string) {
		v, _ := ReadPrinted(text)
		if v.End > len(text) || len(Diff(v, v)) > 0 {
			t.Errorf("got %+v", v)
		}
	})
}
