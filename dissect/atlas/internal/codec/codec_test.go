package codec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tickshark/tickshark/dissect/value"
)

var all = []Codec{Packed, XML, Bach, BachBeta2, Binary1}

func plain(v *value.Value) any {
	switch KindOf(v) {
	case List:
		items := []any{}
		for _, item := range v.Items {
			items = append(items, plain(&item))
		}
		return items
	case Map:
		members := map[string]any{}
		for _, member := range v.Items {
			members[member.Name] = plain(&member)
		}
		return members
	}
	return v.Scalar()
}

// show writes a value so that only equal ones look alike. Packed serves, since it
// tells ints from floats, and -0 from 0.
func show(value any) string { return string(Packed.Append(nil, value.(map[string]any))) }

func randomText(random *rand.Rand) string {
	pieces := []string{"+", "[", "]", "(", ")", "@", "#", "$", "=", "+2b", "<", ">", "&", "&amp;", `"`, "'", "</string>", `\`, "{", "}", ",", ":", " ", "\n", "\r", "\x00", "\xff", "é", "世", "a", "9", "/"}
	var text string
	for range random.IntN(6) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func randomMap(random *rand.Rand, c Codec, depth int) map[string]any {
	members := map[string]any{}
	for range random.IntN(5) {
		members[randomText(random)] = randomValue(random, c, depth)
	}
	return members
}

func randomValue(random *rand.Rand, c Codec, depth int) any {
	switch choice := random.IntN(9); {
	case choice == 0 && c != Binary1:
		return nil
	case choice == 1:
		return []any{int64(math.MinInt64), int64(math.MaxInt64), int64(0), math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 2.0, 1e21, 5e-324}[random.IntN(10)]
	case choice == 2:
		return int64(random.Uint64()) >> random.IntN(64)
	case choice == 3:
		return math.Float64frombits(random.Uint64())
	case choice >= 7 && depth > 0:
		return randomMap(random, c, depth-1)
	case choice >= 5 && depth > 0:
		items := []any{}
		for range random.IntN(4) {
			if item := randomValue(random, c, depth-1); item != nil || c == Packed || c == XML {
				items = append(items, item)
			}
		}
		return items
	}
	return randomText(random)
}

// readAll returns each message and each failure of a stream that comes in pieces.
func readAll(r *Reader, stream []byte, pieceSize func() int) (results []string) {
	for len(stream) > 0 {
		size := min(len(stream), pieceSize())
		r.Feed(stream[:size])
		stream = stream[size:]
		for event := r.Next(); event != NeedMore; event = r.Next() {
			if event == Failed {
				results = append(results, "failed: "+r.Err().Reason)
			} else {
				_, value := r.Message()
				results = append(results, show(plain(value)))
			}
		}
	}
	return results
}

func always(size int) func() int { return func() int { return size } }

func TestAnyValueSurvivesAnyCut(t *testing.T) {
	for _, c := range all {
		for seed := range uint64(1000) {
			random := rand.New(rand.NewPCG(seed, 0))
			stream := []byte(c.Header())
			var want []string
			for range 3 {
				message := randomMap(random, c, 4)
				stream, want = append(c.Append(stream, message), c.Separator()...), append(want, show(message))
			}
			got := readAll(NewReader(c, false), stream, func() int { return 1 + random.IntN(1<<(seed%8)) })
			if !slices.Equal(got, want) {
				t.Fatalf("%s, seed %d: %q\n got %q\nwant %q", c, seed, stream, got, want)
			}
		}
	}
}

func TestFormsThatTheEncodersDoNotWrite(t *testing.T) {
	for _, c := range []struct {
		codec      Codec
		text, want string
	}{
		{Packed, "\nx[$a=+2B+41+2b2b+zz+]\n", "[$a=+2bA+2b2b+2bzz+2b]"},
		{Packed, "[@a=+5#b=1E3#c=-nan#d=6.02214e+23]", "[@a=5#b=1000.0#c=nan#d=6.02214e+23]"},
		{Packed, "[@a=1@b=2@a=3@c=4@b=5]", "[@a=1@b=2@c=4]"},
		{Packed, "[@a=9223372036854775808]", "failed: what ends here is no integer of 64 bits"},
		{Packed, "[(a=]", "failed: the end of a map that is not open"},
		{XML, "<?xml version='1.0'?><!-- a > b --><atlas>\n<map>\n\t<list name='a'/><!----><int name=\"b\"/><float name = \"c\"> </float></map></atlas>", "[(a=)@b=0#c=0.0]"},
		{XML, `<map><string name="a"> &amp;lt;&#65;&x 1<2 </string></map><atlas/>`, "[$a= &lt;&+2365;&x 1<2 ]"},
		{Bach, "[ # first\n{ a : 1 # one\n, \"b:\": \"\\n\", c:[,1,], d:}]", "[@a=1$b:=n(c=@1)@d=]"},
		{Bach, `{a:b:7,x[0]:2,q"<:-inf,e:1e+06}`, `[@a=@b=7#e=1e+06#q"<=-inf@x+5b0+5d=2]`},
		{Binary1, "\x0a\x02\x01\x01i\x03\x04\x01z\x00\x35", "[@i=3#z=0.0]"},
		{Binary1, "\x0d\x01\x0b\x01s\x01a\x0b\x00\x08\x01b\x0a\x01\x0c\x01l\x01\x01\x01\x09\x01\x02\x02", "[(l=@1@-2)$s=ab]"},
		{Binary1, "\x0a\x01\x08\x01s\xff\xff\xff\xff\x0f", "failed: " + tooLarge},
	} {
		for _, size := range []int{1, 1000} {
			if got := readAll(NewReader(c.codec, false), []byte(c.text), always(size)); len(got) == 0 || got[0] != c.want {
				t.Errorf("%s %q in pieces of %d: got %q, want %q", c.codec, c.text, size, got, c.want)
			}
		}
	}
}

func TestRanges(t *testing.T) {
	for c, want := range map[Codec]string{Packed: "(b=$x)", XML: `<list name="b"><string>x</string></list>`, Bach: `b:["x"]`, Binary1: "\x09\x01b\x01\x08\x01x"} {
		data := c.Append(nil, map[string]any{"a": 1.5, "b": []any{"x"}, "c": int64(1)})
		root, err := NewReader(c, false).Parse(data)
		if b := root.Get("b"); err != nil || string(data[b.Start:b.End]) != want {
			t.Errorf("%s: %q, %v; want %q", c, data[b.Start:b.End], err, want)
		}
	}
}

func TestValueDecidesUnderANameSuchAsToken(t *testing.T) {
	sent := map[string]any{"a_token": "red", "b_token": "made-up-heron", "c_token": int64(7), "d_token": int64(-7654321098765), "ticket": []any{"made-up-egret", 1.5}}
	want := map[string]any{"a_token": "red", "b_token": mask, "c_token": int64(7), "d_token": mask, "ticket": []any{mask, 1.5}}
	for _, c := range all {
		data := c.Append(nil, sent)
		root, err := NewReader(c, true).Parse(data)
		if err != nil || show(plain(root)) != show(want) || bytes.Contains(data, []byte("made-up")) || bytes.Contains(data, []byte("7654")) {
			t.Fatalf("%s: %q, %v", c, data, err)
		}
		checkAgain(t, c, data, root)
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) []byte {
		return []byte("[" + strings.Repeat("[a=", depth-1) + strings.Repeat("]", depth))
	}
	if _, err := NewReader(Packed, false).Parse(nested(maxDepth)); err != nil {
		t.Error(err)
	}
	for want, data := range map[string][]byte{tooDeep: nested(maxDepth + 1), tooMany: []byte("[(a=" + strings.Repeat("@", maxValues) + ")]")} {
		if _, err := NewReader(Packed, false).Parse(data); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Were a token scanned from its start at each byte, this would take 10^11 steps.
func TestLongTokensAByteAtATime(t *testing.T) {
	long := strings.Repeat("k", 400_000)
	message := map[string]any{long: long + `<\`}
	for _, c := range all {
		if got := readAll(NewReader(c, true), c.Append(nil, message), always(1)); len(got) != 1 || got[0] != show(message) {
			t.Errorf("%s: %.80q", c, got)
		}
	}
}

var ordinary = map[string]any{"parent": "login", "serialno": int64(12), "args": []any{map[string]any{"password": "a+b", "pos": []any{1.5, 2e-9, 3.0}}}}

func TestOrdinaryMessageAllocatesNothing(t *testing.T) {
	for _, c := range []Codec{Packed, XML, Binary1} {
		r, data := NewReader(c, true), c.Append(nil, ordinary)
		if n := testing.AllocsPerRun(100, func() {
			if r.Feed(data); r.Next() != Found || r.Next() != NeedMore {
				t.Fatal("no message")
			}
		}); n != 0 {
			t.Errorf("%s: %v allocations", c, n)
		}
	}
}

func BenchmarkByteAtATime(b *testing.B) {
	for _, c := range all {
		for _, count := range []int{100, 10_000} {
			data := c.Append(nil, map[string]any{"args": slices.Repeat([]any{ordinary}, count)})
			b.Run(fmt.Sprint(c, "/", count), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for r := NewReader(c, true); b.Loop(); {
					for i := range data {
						r.Feed(data[i : i+1])
						for r.Next() != NeedMore {
							continue
						}
					}
				}
			})
		}
	}
}

// fuzz holds a codec to three things: cuts change nothing, a masked message
// parses again to the same value untouched, and every range is inside it.
func fuzz(f *testing.F, c Codec) {
	random := rand.New(rand.NewPCG(1, 1))
	f.Add(c.Append([]byte(c.Header()), ordinary))
	for range 8 {
		f.Add(c.Append(nil, map[string]any{"a": randomMap(random, c, 3), "passwd": randomMap(random, c, 2), "token": randomMap(random, c, 2)}))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		isFailure := func(result string) bool { return strings.HasPrefix(result, "failed") }
		whole := slices.DeleteFunc(readAll(NewReader(c, true), stream, always(len(stream))), isFailure)
		if cut := slices.DeleteFunc(readAll(NewReader(c, true), stream, always(1)), isFailure); !slices.Equal(whole, cut) {
			t.Fatalf("whole %q\ncut %q", whole, cut)
		}
		r := NewReader(c, true)
		r.Feed(stream)
		for event := r.Next(); event != NeedMore; event = r.Next() {
			if event == Found {
				data, value := r.Message()
				checkAgain(t, c, data, value)
			}
		}
	})
}

func checkAgain(t *testing.T, c Codec, data []byte, root *value.Value) {
	copied := bytes.Clone(data)
	again, err := NewReader(c, true).Parse(copied)
	if err != nil || !bytes.Equal(copied, data) || show(plain(again)) != show(plain(root)) {
		t.Fatalf("%q parses again as %q: %v", data, copied, err)
	}
	walk(again, func(v *value.Value) {
		if v.Start < 0 || v.End < v.Start || v.End > len(data) {
			t.Fatalf("%q has a value from %d to %d", data, v.Start, v.End)
		}
	})
}

func walk(v *value.Value, visit func(*value.Value)) {
	visit(v)
	for i := range v.Items {
		walk(&v.Items[i], visit)
	}
}

func FuzzPacked(f *testing.F)  { fuzz(f, Packed) }
func FuzzXML(f *testing.F)     { fuzz(f, XML) }
func FuzzBach(f *testing.F)    { fuzz(f, Bach) }
func FuzzBinary1(f *testing.F) { fuzz(f, Binary1) }
