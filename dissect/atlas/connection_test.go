package atlas_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestTinyWritesAndDeepNesting(t *testing.T) {
	deep := talk("héllo [<&\"\\+")
	for range 100 {
		deep = op("sound", "args", list{deep})
	}
	for _, c := range allCodecs {
		for _, segment := range []int{1, 3, 1400} {
			d := connect()
			d.segment = segment
			found := d.negotiate(c).send(client, talk("hello")).send(server, deep).run(t)
			if got := operations(found); len(got) != 2 || len(found.Messages) != 6 {
				t.Fatalf("%s in segments of %d: %q", c, segment, summaries(found.Messages))
			}
			// go-cmp takes exponential time on nested lists.
			equal(t, "the object is intact", reflect.DeepEqual(objectOf(operations(found)[1]), deep), true)
			equal(t, "alerts", found.Codes(), nil)
		}
	}
}

func TestNegotiations(t *testing.T) {
	const get = "[$parent=get$objtype=op]"
	for name, c := range map[string]struct {
		lines      []string // each begins with c or s, for its sender
		operations int
		alerts     counts
	}{
		"client first":      {[]string{"cATLAS c\n", "sATLAS s\n", "cICAN Packed\n\n", "sIWILL Packed\n\n" + get}, 1, nil},
		"pipelined":         {[]string{"cATLAS c\nICAN Packed\n\n" + get, "sATLAS s\nIWILL Packed\n\n"}, 1, nil},
		"one direction":     {[]string{"cATLAS c\nICAN XML\nICAN Bach\n\n[{parent:\"get\"}"}, 1, nil},
		"saved to a file":   {[]string{"sATLAS s\nIWILL Packed\n\n" + get + "\n" + get}, 2, nil},
		"CRLF, odd lines":   {[]string{"sATLAS s\r\n", "cATLAS c\r\nHELLO\r\nICAN Packed\r\n\r\n", "sIWILL Packed\r\n\r\n" + get}, 1, nil},
		"Python, no codec":  {[]string{"cATLAS c\nICAN X-mine\n\n", "sATLAS s\nICAN XML\n\n"}, 0, counts{"atlas.no-common-codec": 1}},
		"bad greeting":      {[]string{"sATLAS s\n", "cHI\nICAN XML\n\n", "sIWILL XML\n\n<atlas><map/>"}, 1, counts{"atlas.malformed": 1}},
		"greeting refused":  {[]string{"sATLAS s\n", "cHI\n", "sHuh?\n\n"}, 0, counts{"atlas.malformed": 1, "atlas.no-common-codec": 1}},
		"unsupported codec": {[]string{"sATLAS s\n", "cATLAS c\nICAN XML2_test\n\n", "sIWILL XML2_test\n\n<obj></obj>"}, 0, counts{"atlas.unsupported-codec": 1}},
		"stock client":      {[]string{"sATLAS s\n", "cATLAS c\nICAN Bach\n\n", "sIWILL Bach\n\n[{}", "c" + get}, 2, counts{"atlas.codec-mismatch": 1}},
		"endless":           {[]string{"sATLAS s\n", "cATLAS c\n" + strings.Repeat("ICAN x\n", 9999)}, 0, counts{"atlas.limit": 1, "atlas.resync": 1}},
	} {
		d := connect()
		for _, line := range c.lines {
			d.write(strings.IndexByte("cs", line[0]), line[1:])
		}
		found := d.run(t)
		equal(t, name+": operations", len(operations(found)), c.operations)
		equal(t, name+": alerts", found.Codes(), c.alerts)
	}
}

func TestSummaries(t *testing.T) {
	d := negotiate(codec.Packed).send(client, talk("hello")).send(server, op("sound", "to", "7", "args", list{talk("a\x1b[2J")}))
	d.send(client, op("move", "serialno", 3, "args", list{object{"id": "7", "pos": list{1.5, 0.0, -2.0}}}))
	d.send(server, op("sight", "refno", 3, "args", list{object{"parent": "pig", "id": "9", "name": "Babe"}, object{}, object{}}))
	d.send(client, op("login", "args", list{object{"username": "ann", "password": "x"}})).send(client, object{})
	equal(t, "summaries", summaries(operations(d.run(t))), []string{
		`talk from 42: "hello"`, `sound to 7: talk from 42: "a\x1b[2J"`, `move: 7 pos=[1.5 0 -2] [#3]`,
		`sight: pig 9 "Babe"; {}; and 1 more [reply to #3 in 10.0 ms]`, `login: "ann" password="********"`, `{}`,
	})
}

func TestPairing(t *testing.T) {
	d := negotiate(codec.XML)
	d.send(client, op("get", "serialno", 1)).send(client, op("get", "serialno", 2)).send(client, op("look", "serialno", 3))
	d.send(server, op("info", "refno", 1)).send(server, op("info", "refno", 1))
	d.send(server, op("error", "args", list{object{"message": "no"}, op("get", "serialno", 2)}))
	d.send(server, op("sight", "serialno", 3, "args", list{op("move", "refno", 3)})) // nested, and news
	d.send(client, op("info", "refno", 9))
	found := d.run(t)
	equal(t, "alerts", found.Codes(), counts{"atlas.error": 1, "atlas.unanswered": 1})
	wantAlert(t, found, "atlas.error", "for get #2")
	wantAlert(t, found, "atlas.unanswered", "look #3")
	equal(t, "measurements", len(found.Measurements), 2)
	equal(t, "round trip", found.Measurements[1].Value, 40)
	messages := operations(found)
	equal(t, "second reply", prototest.Field(messages[4].Fields(), "latency_ms").Value, any(40.0))
	equal(t, "its request", prototest.Field(messages[4].Fields(), "request_frame").Value, any(int64(messages[0].Frame)))
}

func TestReplyTimeout(t *testing.T) {
	d := negotiate(codec.Packed).send(client, op("get", "serialno", 1))
	d.now += 3 * time.Second
	d.send(server, op("info", "refno", 1))
	equal(t, "by default", d.run(t).Codes(), nil)
	equal(t, "impatient", d.run(t, "atlas.reply-timeout=1s").Codes(), counts{"atlas.unanswered": 1})
}

// A gap may end anywhere in a message that holds whole operations. None of those
// may pass for a message, and a reply lost in the gap is no unanswered request.
func TestGapAtEveryByte(t *testing.T) {
	reply := op("error", "refno", 1, "args", list{object{"message": `{"x":[{`}, talk("nested"), talk("too")})
	for _, c := range allCodecs {
		for cut := 1; cut < len(c.Append(nil, reply)); cut++ {
			d := negotiate(c).send(client, op("get", "serialno", 1))
			d.segment = 1 + cut%2*1000
			text := d.encode(server, reply)
			d.lose(server, cut)
			found := d.write(server, text[cut:]).send(server, talk("one")).send(server, talk("two")).run(t)
			what := fmt.Sprintf("%s from %q", c, text[cut:])
			equal(t, what, summaries(operations(found)), []string{"get [#1]", `talk from 42: "one"`, `talk from 42: "two"`})
			if equal(t, what, found.Codes(), counts{"atlas.resync": 1}); t.Failed() {
				return
			}
		}
	}
}

func TestBadMessageLosesOnlyItself(t *testing.T) {
	for c, bad := range map[codec.Codec]string{
		codec.Packed: "[@n=1x]", codec.XML: `<map><int name="n">1x</int></map>`, codec.Bach: ",{n:1x}", codec.Binary1: "\n\x01\x63",
	} {
		found := negotiate(c).send(client, talk("1")).write(client, bad).send(client, talk("2")).write(client, bad).send(client, talk("3")).run(t)
		equal(t, c.String(), len(operations(found)), 3)
		equal(t, c.String(), found.Codes(), counts{"atlas.malformed": 2, "atlas.resync": 2})
		wantAlert(t, found, "atlas.malformed", "at offset")
	}
}

func TestAMillionNestedMaps(t *testing.T) {
	const depth = 1_000_000
	for c, parts := range map[codec.Codec][4]string{
		codec.Packed: {"[", "[a=", "]", "]"}, codec.XML: {"<map>", `<map name="a">`, "</map>", "</map>"},
		codec.Bach: {"{", "a:{", "}", "}"}, codec.Binary1: {"\n\x01", "\n\x01a\x01", "", "\x01\x01a\x01"},
	} {
		d := negotiate(c)
		d.write(client, parts[0]+strings.Repeat(parts[1], depth)+strings.Repeat(parts[2], depth)+parts[3])
		found := d.send(client, talk("after")).run(t)
		equal(t, c.String(), summaries(operations(found)), []string{`talk from 42: "after"`})
		equal(t, c.String(), found.Codes(), counts{"atlas.limit": 1, "atlas.resync": 1})
		wantAlert(t, found, "atlas.limit", "nested more than 256 deep")
	}
}

func TestMessageThatNeverEnds(t *testing.T) {
	d := negotiate(codec.Packed).write(client, "[$say="+strings.Repeat("a", 1000))
	wantAlert(t, d.run(t), "atlas.incomplete", "1006 bytes into a message")
	d.segment = 60_000
	wantAlert(t, d.write(client, strings.Repeat("a", codec.MaxSize)).run(t), "atlas.limit", "longer than 16 MB")
}

func TestUnfinishedMessagesShareALimit(t *testing.T) {
	var all prototest.Capture
	for i := range 8 {
		d := connectFrom(uint16(50000 + i)).negotiate(codec.Packed)
		all.Packets = append(all.Packets, d.write(client, "[(a="+strings.Repeat("@", 900_000)).Packets...)
	}
	wantAlert(t, prototest.Run(t, analyze.Options{}, all), "atlas.limit", "unfinished messages fill")
}

func TestPasswordsAreMaskedWhereverTheyStand(t *testing.T) {
	secrets := object{"password": "hunter2", "token": "hunter2", "auth": object{"key": "hunter2"}, "New_Passwd": int64(24681357), "passwords": list{object{"a": "hunter2\\\\\r"}, 24681357.5}}
	for _, c := range allCodecs {
		d := negotiate(c).send(client, op("login", "args", list{secrets, op("x", "args", secrets)}))
		if shown := everythingShown(d.run(t)); strings.Contains(shown, "hunter") || strings.Contains(shown, "4681") {
			t.Errorf("%s shows a password: %s", c, shown)
		}
		shown := operations(prototest.Run(t, analyze.Options{ShowSecrets: true}, d.Capture))[0]
		equal(t, "with ShowSecrets", objectOf(shown).(object)["args"].(list)[0], any(secrets))
	}
}

func TestPasswordsStayMaskedInDamagedText(t *testing.T) {
	login := op("login", "args", list{object{"name": "ann", "password": "hunter2", "z": int64(1)}})
	for _, c := range []codec.Codec{codec.Packed, codec.XML, codec.Bach} {
		text := string(c.Append(nil, login))
		key := strings.Index(text, "password")
		for i := range text {
			if i >= key && i < key+len("password") {
				continue // nothing would say what the value is
			}
			damaged := text[:i] + text[i+1:]
			if shown := everythingShown(negotiate(c).write(client, damaged).send(client, talk("x")).run(t)); strings.Contains(shown, "hunter2") {
				t.Errorf("%s shows its password", damaged)
			}
		}
		early := connect().write(server, "ATLAS s\n").write(client, "ATLAS c\nICAN XML\n"+text+"\n\n")
		if strings.Contains(everythingShown(early.run(t)), "hunter2") {
			t.Errorf("%s shows its password within the negotiation", text)
		}
	}
}

func TestFormsAreCountedForEachSide(t *testing.T) {
	d := negotiate(codec.Bach).send(client, object{"type": "talk", "category": "op", "args": object{"say": "hi"}})
	found := d.send(server, object{"parents": list{"sound"}, "objtype": "op", "seconds": 1.5, "args": list{talk("hi")}}).run(t)
	equal(t, "summary", operations(found)[0].Summary(), `talk: "hi"`)
	equal(t, "facts", found.Summaries[0].Flows[0].Facts, []string{
		"codec Bach", `client "test client"`, `server "test server"`,
		"args as a list: server 2", "args as a map (candidate 002): client 1",
		"type in parents: server 1", "type in parent: server 1", "type in type (candidate 005): client 1",
		"category in objtype: server 2", "category in category (candidate 006): client 1", "time in seconds: server 1",
	})
}

func TestDefinitionsRaiseEachFindingOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "game.xml")
	err := os.WriteFile(path, []byte(`<atlas>
<map><string name="id">pig</string><string name="parent">game_entity</string><float name="mass">1</float><int name="deprecated">1</int></map>
<map><string name="id">egg</string><string name="parent">hen</string></map>
<map><string name="id">hen</string><string name="parent">egg</string></map></atlas>`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	sight := op("sight", "args", list{object{"parent": "pig", "mass": "fat"}, object{"parent": "cow"}, object{"parent": "egg"}})
	d := negotiate(codec.Packed).send(server, sight).send(server, sight)
	equal(t, "without definitions", d.run(t).Codes(), nil)
	equal(t, "with them", d.run(t, "atlas.definitions="+path).Codes(),
		counts{"atlas.deprecated": 1, "atlas.attribute-type": 1, "atlas.unknown-type": 1, "atlas.definition-cycle": 1})
}

func TestOtherTCPIsNotClaimed(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, text := range []string{
		"GET /ATLAS HTTP/1.1\r\nHost: x\r\n\r\n", "ATLASSIAN\nICANN\n", string(noise),
		`[{"objtype":"op","parent":"get"},{"category":"op","type":"x"}]`, `<map><string name="objtype">obj</string></map>`,
	} {
		for _, d := range []*dialogue{connect(), joinLate(0)} {
			if n := d.write(client, text).write(server, text).run(t).Summaries[0].Messages["atlas"]; n > 0 {
				t.Errorf("%.40q is taken for %d Atlas messages", text, n)
			}
		}
	}
}

func FuzzConnection(f *testing.F) {
	for _, c := range allCodecs {
		first := c.Header() + string(c.Append(nil, op("login", "serialno", 1, "args", list{object{"password": "x"}})))
		f.Add("ATLAS c\nICAN "+c.String()+"\n\n"+first, "ATLAS s\nIWILL "+c.String()+"\n\n"+first, uint8(7), uint8(0))
		f.Add(first+first, first+first+first, uint8(20), uint8(3))
	}
	f.Fuzz(func(t *testing.T, fromClient, fromServer string, segment, lossPeriod uint8) {
		d, rest := connect(), [2]string{fromClient, fromServer}
		for i := 1; rest[client]+rest[server] != ""; i++ {
			size := min(len(rest[i%2]), 1+int(segment))
			if lossPeriod > 0 && i%int(lossPeriod) == 0 {
				d.lose(i%2, size)
			} else {
				d.write(i%2, rest[i%2][:size])
			}
			rest[i%2] = rest[i%2][size:]
		}
		found := prototest.Run(t, analyze.Options{DecodeAs: []string{"tcp:4242=atlas"}}, d.Capture)
		for _, m := range operations(found) {
			if prototest.Field(m.Fields(), "object").Bits != 8*len(m.Data) {
				t.Errorf("%q does not parse again", m.Data)
			}
		}
	})
}

func BenchmarkConnection(b *testing.B) {
	for _, c := range allCodecs {
		d := negotiate(c)
		for i := 1; i <= 5000; i++ {
			move := op("move", "serialno", i, "from", "231", "args", list{object{"id": "230", "pos": list{12.5, -3.25, 40.0}}})
			d.send(client, move).send(server, op("sight", "refno", i, "args", list{move}))
		}
		b.Run(c.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				prototest.Diff(b, analyze.Options{}, d.Capture)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/10000, "ns/message")
		})
	}
}
