package atlas_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

func TestObservationsOverUDP(t *testing.T) {
	model, _ := soundModel(1, atlas.Decimal).AppendBinary(nil)
	var c prototest.Capture
	for i, datagram := range []string{
		`[$objtype=op$parent=sight(args=[$id=7$password=hunter2])][$objtype=op$parent=sound]`,
		string(model),
		`<map><string name="objtype">op</string><string name="parent">smell</string></map>`,
		`{objtype:"op",parent:"feel"}`,
		`[$objtype=op$parent=sight][$objtype=op`,
	} {
		c.UDP(time.Duration(i)*time.Second, terrain, viewer, []byte(datagram))
	}
	found := prototest.Run(t, analyze.Options{}, c)
	var kinds []string
	for _, m := range found.Messages {
		kinds = append(kinds, m.Kind)
		equal(t, "shows the password", strings.Contains(string(m.Data), "hunter2"), false)
	}
	equal(t, "kinds", kinds, []string{"sight", "sound", "planar-model", "smell", "feel", "sight"})
	equal(t, "alerts", found.Codes(), map[string]int{"atlas.incomplete": 1})
}

func TestEachPieceOfAnObjectIsARequest(t *testing.T) {
	asked := func(x int32) atlas.PlanarRequest {
		r := planarRequest(1, atlas.Decimal)
		r.Origin[0] = atlas.Real{Integer: x}
		return r
	}
	answer := func(x int32) atlas.PlanarModel {
		m := soundModel(1, atlas.Decimal)
		m.Origin = asked(x).Origin
		return m
	}
	found := prototest.Run(t, analyze.Options{}, channel(t, asked(1), asked(2), asked(3), asked(4), answer(3), answer(3), answer(99)))
	var unanswered []int
	for _, alert := range found.Alerts {
		unanswered = append(unanswered, alert.Frame)
	}
	equal(t, "unanswered frames", unanswered, []int{2, 4})
	equal(t, "round trips", len(found.Measurements), 2)
}

func TestAChannelReadsWhatAConnectionWould(t *testing.T) {
	var c prototest.Capture
	for i, datagram := range []string{
		`[{objtype:"op",parent:"sight"},{objtype:"op",parent:"sound"}]`,
		`<atlas><map><string name="parent">smell</string></map></atlas>`,
		`[$parent=feel(args=[$password=hunter2])]`,
		`[$parent=sight(args=[$password=hunter2$id`,
		`[$parent=sight)`,
	} {
		c.UDP(time.Duration(i)*time.Second, terrain, viewer, []byte(datagram))
	}
	found := prototest.Run(t, analyze.Options{}, c)
	equal(t, "messages", summaries(found.Messages), []string{"sight", "sound", "smell", `feel: password="********"`})
	equal(t, "alerts", found.Codes(), counts{"atlas.incomplete": 1, "atlas.malformed": 1})
	wantAlert(t, found, "atlas.malformed", "Packed message")
}

func TestAnObservationAnswersARequestOnTheConnection(t *testing.T) {
	d := negotiate(codec.Packed).send(client, op("look", "serialno", 7)).send(client, op("look", "serialno", 8))
	d.datagram(server, op("sight", "refno", 7))
	d.datagram(client, op("sight", "refno", 8)) // from the side that asked
	found := d.run(t)
	equal(t, "messages", summaries(operations(found)), []string{"look [#7]", "look [#8]", "sight [reply to #7 in 20.0 ms]", "sight [reply to #8]"})
	equal(t, "alerts", found.Codes(), counts{"atlas.unanswered": 1})
	wantAlert(t, found, "atlas.unanswered", "look #8")
}
