package atlas_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas/internal/atlastest"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/filter"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var stories = []string{"packed", "packed-0.7", "packed-0.6-parents", "xml", "bach", "bach-beta2-python", "binary1-python"}

func sample(t *testing.T, name string) prototest.Capture {
	t.Helper()
	return prototest.Sample(t, "atlas/"+name+"/capture.pcap")
}

func records(found prototest.Findings) (all []atlastest.Record) {
	for _, m := range operations(found) {
		dir := "c2s"
		if m.Src().Port() == 6767 {
			dir = "s2c"
		}
		all = append(all, atlastest.Record{Dir: dir, Msg: objectOf(m)})
	}
	return all
}

func TestStoriesDecodeAsTheRealReceiverDid(t *testing.T) {
	for _, name := range stories {
		t.Run(name, func(t *testing.T) {
			found := prototest.Run(t, analyze.Options{ShowSecrets: true}, sample(t, name))
			want := atlastest.Records(t, "atlas/"+name+"/expected.jsonl")
			equal(t, "messages", records(found), want)

			unanswered := 1
			if want[0].Msg.(object)["parent"] != nil { // newer servers answer create with no refno
				unanswered = 2
			}
			equal(t, "alerts", found.Codes(), counts{"atlas.error": 2, "atlas.unanswered": unanswered})
			wantAlert(t, found, "atlas.unanswered", "look #11")
			wantAlert(t, found, "atlas.error", "for login #4")
		})
	}
}

func TestQuirksAreShownAsSentAndFlaggedWhereTheReceiverErred(t *testing.T) {
	for _, name := range []string{"quirks-packed", "quirks-xml", "quirks-bach"} {
		t.Run(name, func(t *testing.T) {
			found := prototest.Run(t, analyze.Options{}, sample(t, name))
			wire, received := atlastest.Records(t, "atlas/"+name+"/wire.jsonl"), atlastest.Records(t, "atlas/"+name+"/expected.jsonl")
			equal(t, "messages", records(found), wire)

			var got, want []string
			for i, m := range operations(found) {
				if !cmp.Equal(wire[i], received[i], cmpopts.EquateNaNs()) || name == "quirks-bach" && bytes.Contains(m.Data, []byte(",,")) {
					want = append(want, fmt.Sprint("atlas.misread ", m.Frame))
				}
			}
			for _, a := range found.Alerts {
				got = append(got, fmt.Sprint(a.Code, " ", a.Frame))
			}
			equal(t, "alerts", got, want)
		})
	}
}

func TestNoCommonCodec(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, sample(t, "no-common-codec"))
	equal(t, "summaries", summaries(found.Messages), []string{`greets as "cyphesis saltmarsh"`, `greets as "labclient"`, "offers Binary1_beta", "names no codec"})
	equal(t, "alerts", found.Codes(), counts{"atlas.no-common-codec": 1})
	wantAlert(t, found, "atlas.no-common-codec", "offers Binary1_beta")
}

func TestSamplePasswordsAreMasked(t *testing.T) {
	for _, name := range stories {
		shown := everythingShown(prototest.Run(t, analyze.Options{}, sample(t, name)))
		for _, secret := range []string{"not-the-real-one", "heron", "$1$", "0123456789abcdef"} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s shows %q", name, secret)
			}
		}
	}
}

func everythingShown(found prototest.Findings) string {
	var b strings.Builder
	for _, m := range found.Messages {
		fmt.Fprintf(&b, "%s %s %s %v\n", m.Kind, m.Data, m.Summary(), m.Fields())
	}
	for _, a := range found.Alerts {
		b.WriteString(a.Text)
	}
	for _, flow := range found.Summaries[0].Flows {
		fmt.Fprint(&b, flow.Facts)
	}
	return b.String()
}

// Whichever packet a capture starts at, it shows the end of the story and
// nothing else.
func TestStoriesJoinedLate(t *testing.T) {
	for _, name := range stories {
		whole := sample(t, name)
		all := operations(prototest.Run(t, analyze.Options{ShowSecrets: true}, whole))
		for first := 3; first < all[len(all)-1].Frame; first += 2 {
			late := whole.Keep(func(i int) bool { return i >= first })
			found := prototest.Run(t, analyze.Options{ShowSecrets: true}, late)
			var rest []byte
			for _, p := range late.Packets {
				rest = append(rest, p.Data...)
			}
			var got, want []string
			for _, m := range operations(found) {
				got = append(got, fmt.Sprintf("%d %.60s", m.Frame+first, m.Data))
			}
			for _, m := range all {
				if m.Frame > first && bytes.Contains(rest, m.Data[:min(len(m.Data), 120)]) {
					want = append(want, fmt.Sprintf("%d %.60s", m.Frame, m.Data))
				}
			}
			equal(t, fmt.Sprintf("%s from frame %d", name, first+1), got, want)
		}
	}
}

func TestFiltersReachIntoTheObject(t *testing.T) {
	analysis, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	matches := func(expression string, messages []dissect.Message) (n int) {
		f, err := filter.Compile(expression, analysis.Protocols())
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range messages {
			if f.Match(filter.Subject{Place: m.Place, Message: &m}) {
				n++
			}
		}
		return n
	}
	for _, name := range []string{"packed", "binary1-python"} {
		messages := prototest.Run(t, analyze.Options{}, sample(t, name)).Messages
		for expression, want := range (counts{
			`atlas.type == "talk"`: 3, `atlas.args.name == "Saltmarsh"`: 1, `atlas.args.args.say contains "Hej"`: 1,
			`atlas.serialno == 11`: 1, `atlas.args.id == "dragon"`: 1, `atlas.args.password contains "heron"`: 0,
		}) {
			equal(t, name+": "+expression, matches(expression, messages), want)
		}
	}
	asMap := negotiate(codec.Packed).send(client, object{"type": "talk", "category": "op", "args": object{"name": "x"}}).run(t).Messages
	equal(t, "the proposed forms", matches(`atlas.type == "talk" && atlas.args.name == "x"`, asMap), 1)
}

func TestUpstreamDefinitionsLoad(t *testing.T) {
	const path = "../../../shared/captures/atlas/definitions/atlas.xml"
	if _, err := os.Stat(path); err != nil {
		t.Skip("WorldForge's atlas.xml is not part of this project")
	}
	for _, name := range stories {
		found := prototest.Run(t, optionsWith("atlas.definitions="+path), sample(t, name))
		codes := found.Codes()
		delete(codes, "atlas.unanswered")
		equal(t, name, codes, counts{"atlas.error": 2, "atlas.unknown-type": 5})
		wantAlert(t, found, "atlas.unknown-type", `"settler"`)
	}
}
