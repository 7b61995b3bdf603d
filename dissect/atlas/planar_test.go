package atlas_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/atlas"
	"github.com/tickshark/tickshark/dissect/atlas/internal/atlastest"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

var (
	viewer  = netip.MustParseAddrPort("192.0.2.10:5000")
	terrain = netip.MustParseAddrPort("192.0.2.1:6000")
)

func planarRequest(id byte, base atlas.Base) atlas.PlanarRequest {
	return atlas.PlanarRequest{ID: [16]byte{id}, EdgeLength: atlas.NewReal(64.5, base, -2), EdgePoints: 2, Origin: atlas.Vector{atlas.NewReal(-3, base, 0)}}
}

func planarModel(id byte, base atlas.Base, u, v [2]float64) atlas.PlanarModel {
	exponent := map[atlas.Base]int16{atlas.Binary: -20, atlas.Decimal: -6}[base]
	vector := func(xy [2]float64) atlas.Vector {
		return atlas.Vector{atlas.NewReal(xy[0], base, exponent), atlas.NewReal(xy[1], base, exponent)}
	}
	return atlas.PlanarModel{PlanarRequest: planarRequest(id, base), U: vector(u), V: vector(v), HeightExponent: -1, Points: make([]atlas.Point, 4)}
}

func soundModel(id byte, base atlas.Base) atlas.PlanarModel {
	return planarModel(id, base, [2]float64{0.6, 0.8}, [2]float64{-0.8, 0.6})
}

// channel sends requests and models a second apart.
func channel(t testing.TB, messages ...interface{ AppendBinary([]byte) ([]byte, error) }) (c prototest.Capture) {
	t.Helper()
	for i, m := range messages {
		data, err := m.AppendBinary(nil)
		if err != nil {
			t.Fatal(err)
		}
		src, dst := terrain, viewer
		if _, ok := m.(atlas.PlanarRequest); ok {
			src, dst = dst, src
		}
		c.UDP(time.Duration(i)*time.Second, src, dst, data)
	}
	return c
}

func edgeLengths(found prototest.Findings) (lengths []any) {
	for _, m := range found.Messages {
		lengths = append(lengths, prototest.Field(m.Fields(), "edge_length").Value)
	}
	return lengths
}

func TestPlanarSamplesEqualTheirTruth(t *testing.T) {
	type model struct {
		ID         string
		EdgePoints int     `json:"edge_points"`
		EdgeLength float64 `json:"edge_length"`
		Origin     list
		First      float64 `json:"first_height"`
		Last       float64 `json:"last_height"`
		Min        float64 `json:"min_height"`
		Max        float64 `json:"max_height"`
	}
	rounded := func(m model) model {
		for _, height := range []*float64{&m.First, &m.Last, &m.Min, &m.Max} {
			*height = math.Round(*height * 1e12)
		}
		return m
	}
	for _, name := range []string{"core/atlas-planar-base10/", "core/atlas-planar-base2/"} {
		var truth struct {
			Requests   int
			Unanswered string
			Models     []model
		}
		if err := json.Unmarshal(prototest.File(t, name+"truth.json"), &truth); err != nil {
			t.Fatal(err)
		}
		found := prototest.Run(t, analyze.Options{}, prototest.Sample(t, name+"a.pcap"))
		equal(t, "edge lengths", edgeLengths(found), slices.Repeat(list{64.5}, truth.Requests+len(truth.Models)))
		for i, m := range slices.DeleteFunc(found.Messages, func(m dissect.Message) bool { return m.Kind != "planar-model" }) {
			h := m.View.(dissect.HeightMapView).HeightMap(&m)
			origin := atlastest.Plain(prototest.Field(m.Fields(), "origin")).(list)
			got := model{h.Name, h.EdgePoints, h.EdgeLength, origin, h.Heights[0], h.Heights[len(h.Heights)-1], slices.Min(h.Heights), slices.Max(h.Heights)}
			equal(t, name, rounded(got), rounded(truth.Models[i]))
			equal(t, "last height", prototest.Field(m.Fields(), "heights").Children[len(h.Heights)-1].Value, any(got.Last))
		}
		equal(t, "alerts", found.Codes(), counts{"atlas.unanswered": 1, "atlas.edge-points": 1})
		wantAlert(t, found, "atlas.unanswered", truth.Unanswered)
	}
}

func TestLostFragment(t *testing.T) {
	whole := prototest.Sample(t, "core/atlas-planar-base10/a.pcap")
	for back := 1; back <= 34; back++ {
		found := prototest.Run(t, analyze.Options{}, whole.Keep(func(i int) bool { return i != len(whole.Packets)-back }))
		equal(t, "incomplete models", found.Codes()["atlas.incomplete"], 1)
	}
}

func TestRequestsWaitForTheBase(t *testing.T) {
	request := planarRequest(1, atlas.Binary)
	late := channel(t, request, request, request, request, soundModel(1, atlas.Binary))
	equal(t, "a late model", edgeLengths(prototest.Run(t, analyze.Options{}, late)), slices.Repeat(list{64.5}, 5))
	equal(t, "no model", edgeLengths(prototest.Run(t, analyze.Options{}, channel(t, request))), list{2.58})

	either := soundModel(1, atlas.Binary)
	either.U, either.V = atlas.Vector{{Integer: 1}}, atlas.Vector{1: {Integer: 1}}
	found := prototest.Run(t, analyze.Options{}, channel(t, request, either, soundModel(2, atlas.Binary)))
	equal(t, "both bases, then one", edgeLengths(found), list{2.58, 2.58, 64.5})

	found = prototest.Run(t, optionsWith("atlas.base=10"), late)
	wantAlert(t, found, "atlas.bad-plane", "--set atlas.base=2")
}

func TestBadPlanes(t *testing.T) {
	for _, base := range []atlas.Base{atlas.Binary, atlas.Decimal} {
		for v, want := range map[[2]float64]int{{0, 1.0009}: 0, {0, 1.002}: 1, {0.002, 1}: 1, {1, 0}: 1, {0, 0}: 1, {0, 3}: 1} {
			found := prototest.Run(t, analyze.Options{}, channel(t, planarRequest(1, base), planarModel(1, base, [2]float64{1, 0}, v)))
			equal(t, "bad planes", found.Codes()["atlas.bad-plane"], want)
			equal(t, "edge lengths", edgeLengths(found), list{64.5, 64.5})
		}
	}
}

func TestChannelIsShownWithItsConnection(t *testing.T) {
	c := sample(t, "packed").Keep(func(i int) bool { return i < 20 })
	model, _ := soundModel(1, atlas.Decimal).AppendBinary(nil)
	c.UDP(c.Packets[len(c.Packets)-1].Time.Sub(prototest.Epoch), terrain, netip.MustParseAddrPort("192.0.2.20:5000"), model)
	flows := prototest.Run(t, analyze.Options{}, c).Summaries[0].Flows
	wantFacts(t, flows[1], "base 10", "belongs with tcp "+flows[0].Ends[0].String()+" <-> "+flows[0].Ends[1].String())
	wantFacts(t, flows[0], "planar channel udp 192.0.2.1:6000 <-> 192.0.2.20:5000")
}

func TestRequestEncoding(t *testing.T) {
	data, _ := planarRequest(7, atlas.Decimal).AppendBinary(nil)
	var decoded atlas.PlanarRequest
	equal(t, "error", decoded.UnmarshalBinary(data), nil)
	equal(t, "request", decoded, planarRequest(7, atlas.Decimal))
	if _, err := (atlas.PlanarModel{PlanarRequest: decoded}).AppendBinary(nil); err == nil {
		t.Error("a model without its points was encoded")
	}
}

func TestRandomDatagramsAreNotPlanar(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	var c prototest.Capture
	for port := range uint16(3000) {
		data := make([]byte, []int{41, 84, 99}[port%3])
		_, _ = random.Read(data)
		data[22] = 1 + byte(port%3/2)
		c.UDP(0, netip.AddrPortFrom(viewer.Addr(), port+1), terrain, data)
	}
	equal(t, "claimed", prototest.Run(t, analyze.Options{}, c).Summaries[0].Messages["atlas"], 0)
}

func FuzzPlanar(f *testing.F) {
	request, _ := planarRequest(1, atlas.Binary).AppendBinary(nil)
	model, _ := soundModel(1, atlas.Binary).AppendBinary(nil)
	f.Add(request, model)
	f.Add(model[:50], request[:20])
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if len(first)+len(second) > 60_000 {
			return
		}
		var c prototest.Capture
		c.UDP(0, viewer, terrain, first)
		c.UDP(0, terrain, viewer, second)
		prototest.Run(t, analyze.Options{}, c)
		found := prototest.Run(t, analyze.Options{DecodeAs: []string{"udp:6000=atlas"}}, c)
		equal(t, "datagrams accounted for", len(found.Messages)+found.Codes()["atlas.malformed"], 2)
	})
}
