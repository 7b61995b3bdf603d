package doom_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/doom"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
)

// spy is the Doom protocol with its matches written down instead of compared.
type spy struct {
	doom.Protocol
	dissect.Output
	matches []*spiedMatch
}

type spiedMatch struct {
	info   dissect.MatchInfo
	names  map[string]string
	inputs []*spiedStream
}

type spiedStream struct {
	dissect.StreamInfo
	samples        []dissect.Sample
	contradictions []int64
	last           *int64
}

func (s *spy) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	s.Output = out
	return s.Protocol.New(s, config)
}

func (s *spy) Match(info dissect.MatchInfo) dissect.Match {
	s.matches = append(s.matches, &spiedMatch{info: info, names: map[string]string{}})
	return s.matches[len(s.matches)-1]
}

func (m *spiedMatch) Update(info dissect.MatchInfo) { m.info = info }
func (m *spiedMatch) Name(player, name string)      { m.names[player] = name }
func (m *spiedMatch) Close()                        {}

func (m *spiedMatch) Stream(_ dissect.Link, info dissect.StreamInfo) dissect.Stream {
	s := &spiedStream{StreamInfo: info}
	if info.Kind == dissect.Input {
		m.inputs = append(m.inputs, s)
	}
	return s
}

func (s *spiedStream) Add(sample dissect.Sample) {
	sample.Value, sample.Unknown = bytes.Clone(sample.Value), bytes.Clone(sample.Unknown)
	s.samples = append(s.samples, sample)
}

func (s *spiedStream) Contradict(sample dissect.Sample, _ string) {
	s.contradictions = append(s.contradictions, sample.Tick)
}

func (s *spiedStream) CutOff(last int64, _ string) { s.last = &last }

// known returns the parts of a sample that do not depend on its unknown bits.
func (s *spiedStream) known(sample dissect.Sample) map[string]string {
	flipped := bytes.Clone(sample.Value)
	for i, bits := range sample.Unknown {
		flipped[i] ^= bits
	}
	parts, others := map[string]string{}, s.Notation.Split(flipped)
	for _, part := range s.Notation.Split(sample.Value) {
		if slices.Contains(others, part) {
			parts[part.Name] = part.Text
		}
	}
	return parts
}

func matchesOf(t *testing.T, c prototest.Capture) []*spiedMatch {
	t.Helper()
	s := new(spy)
	prototest.Diff(t, analyze.Options{Protocols: []dissect.Protocol{s}}, c)
	return s.matches
}

// truth gives a player's input at a game tic, or nil if there is no record of it.
type truth func(player string, tic int64) map[string]string

func demo(t *testing.T, folder string) truth {
	rows, err := csv.NewReader(bytes.NewReader(prototest.File(t, "doom/"+folder+"/tics.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	inputs := map[[2]string]map[string]string{}
	for _, row := range rows[1:] {
		input := map[string]string{}
		for i, name := range rows[0][2:] {
			input[name] = row[2+i]
		}
		inputs[[2]string{row[0], row[1]}] = input
	}
	return func(player string, tic int64) map[string]string {
		return inputs[[2]string{strconv.FormatInt(tic, 10), player}]
	}
}

func (s *show) truth(player string, tic int64) map[string]string {
	number, err := strconv.Atoi(player)
	if tic /= int64(s.ticdup); err != nil || number >= s.players || tic >= int64(s.tics) {
		return nil
	}
	c := s.inputs[number][tic]
	return map[string]string{
		"forwardmove": fmt.Sprint(c.forward), "sidemove": fmt.Sprint(c.side), "angleturn": fmt.Sprint(c.turn),
		"buttons": fmt.Sprint(c.buttons), "consistancy": fmt.Sprint(c.consistancy),
	}
}

// compare counts the fields of a match that equal the truth, and describes the
// first that does not.
func (m *spiedMatch) compare(want truth, shift, ticdup int64) (equal int, mismatch string) {
	for _, s := range m.inputs {
		for _, sample := range s.samples {
			tic := (sample.Tick + shift) * ticdup
			known := s.known(sample)
			for name, value := range want(s.Player, tic) {
				if got, ok := known[name]; ok && got != value {
					return equal, fmt.Sprintf("player %q, tic %d, frame %d: %s is %s, want %s", s.Player, tic, sample.Frame, name, got, value)
				} else if ok {
					equal++
				}
			}
		}
	}
	return equal, ""
}

// check fails unless the match equals the truth, after some number of wraps if
// it does not claim to know that.
func (m *spiedMatch) check(t *testing.T, want truth, ticdup int64) (equal int) {
	t.Helper()
	equal, mismatch := m.compare(want, m.info.TickOffset, ticdup)
	for wraps := int64(1); mismatch != "" && m.info.TickPeriod != 0 && wraps < 12; wraps++ {
		if n, other := m.compare(want, wraps*m.info.TickPeriod, ticdup); other == "" && n > 0 {
			equal, mismatch = n, ""
		}
	}
	if mismatch != "" {
		t.Error(mismatch)
	}
	return equal
}

var realMatches = []struct {
	folder string
	ticdup int64
	hosts  []string // those that had the inputs of tics.csv
}{
	{"clean", 1, []string{"alice", "bob", "server"}},
	{"lossy", 1, []string{"alice", "bob", "server"}},
	{"hosted", 1, []string{"alice", "bob"}},
	{"features", 2, []string{"alice", "bob", "watcher", "server"}},
	{"altered", 1, []string{"alice", "server"}},
	{"dehacked", 1, []string{"alice", "bob", "server"}},
	{"mixed-longtics", 1, []string{"alice", "bob", "server"}},
}

var parsed = map[string]prototest.Capture{}

func sample(t testing.TB, folder, host string) prototest.Capture {
	name := "doom/" + folder + "/" + host + ".pcap"
	if _, ok := parsed[name]; !ok {
		parsed[name] = prototest.Sample(t, name)
	}
	return parsed[name]
}

func TestInputsEqualTheDemos(t *testing.T) {
	for _, real := range realMatches {
		want := demo(t, real.folder)
		recorded := int64(0)
		for want("0", recorded) != nil {
			recorded++
		}
		for _, host := range real.hosts {
			t.Run(real.folder+"/"+host, func(t *testing.T) {
				matches := matchesOf(t, sample(t, real.folder, host))
				if len(matches) != 1 {
					t.Fatalf("%d matches, want 1", len(matches))
				}
				m := matches[0]
				if m.info.TickPeriod != 0 || m.info.TickScale != real.ticdup || m.names["0"] != "alice" || m.names["1"] != "bob" {
					t.Errorf("match is %+v with names %v", m.info, m.names)
				}
				equal := m.check(t, want, real.ticdup)
				// A capture may end a few tics before another host's demo does.
				if least := len(m.inputs) * 4 * int(recorded/real.ticdup-4); len(m.inputs) < 2 || equal < least {
					t.Errorf("%d fields of %d streams equal the demo, want at least %d", equal, len(m.inputs), least)
				}
			})
		}
	}
}

// damage returns the capture as a poor capturing program would have made it.
func damage(random *rand.Rand, c prototest.Capture) prototest.Capture {
	from, to := 0, len(c.Packets)
	if random.IntN(4) > 0 {
		from = random.IntN(to * 2 / 3)
	}
	if random.IntN(2) == 0 {
		to = from + random.IntN(to-from)
	}
	holeFrom, holeTo := 0, 0
	if random.IntN(2) == 0 {
		holeFrom = random.IntN(len(c.Packets))
		holeTo = holeFrom + random.IntN(len(c.Packets)/2)
	}
	drops, doubles := []float64{0, 0.02, 0.3}[random.IntN(3)], []float64{0, 0.05}[random.IntN(2)]
	longest := math.MaxInt
	if random.IntN(6) == 0 { // a snap length
		longest = len(c.Packets[len(c.Packets)/2].Data) + random.IntN(8) - 4
	}
	damaged := prototest.Capture{Name: c.Name}
	for i := from; i < to; i++ {
		if i >= holeFrom && i < holeTo || random.Float64() < drops || len(c.Packets[i].Data) > longest {
			continue
		}
		damaged.Packets = append(damaged.Packets, c.Packets[i])
		if random.Float64() < doubles {
			late := c.Packets[max(from, i-random.IntN(20))]
			late.Time = c.Packets[i].Time
			damaged.Packets = append(damaged.Packets, late)
		}
	}
	return damaged.Shift(time.Duration(random.Int64N(int64(time.Hour))) - 30*time.Minute)
}

func TestDamagedCapturesNeverGiveAWrongInput(t *testing.T) {
	for _, real := range realMatches {
		want, equal := demo(t, real.folder), 0
		for i, host := range real.hosts {
			whole := sample(t, real.folder, host)
			for seed := range uint64(*rounds) {
				t.Run(fmt.Sprintf("%s/%s/%d", real.folder, host, seed), func(t *testing.T) {
					for _, m := range matchesOf(t, damage(rand.New(rand.NewPCG(seed, uint64(i))), whole)) {
						equal += m.check(t, want, real.ticdup)
						for _, s := range m.inputs {
							if len(s.contradictions) > 0 && (real.folder != "mixed-longtics" || s.Player == "0") {
								t.Errorf("player %q is contradicted at %v", s.Player, s.contradictions)
							}
						}
					}
				})
			}
		}
		if equal < 500**rounds {
			t.Errorf("%s: only %d fields were known", real.folder, equal)
		}
	}
}

func TestMadeUpInputsAreRebuilt(t *testing.T) {
	for name, p := range map[string]plan{
		"eight players":  {players: 8, extratics: 1},
		"no extra tics":  {players: 3, lowres: true, port: 666},
		"ticdup":         {players: 4, ticdup: 3, extratics: 2, observers: 1},
		"many wraps":     {tics: 2500, extratics: 1, lowres: true},
		"hosted":         {players: 3, hosted: true, extratics: 1},
		"a player quits": {players: 3, extratics: 1, leaves: map[int]int{0: 450}},
	} {
		s := play(p)
		for _, host := range []string{"ben", "server"} {
			for _, firstTic := range []int{-35, 300} {
				t.Run(fmt.Sprintf("%s/%s/%d", name, host, firstTic), func(t *testing.T) {
					matches := matchesOf(t, s.between(host, s.timeOf(firstTic), 0))
					if len(matches) != 1 || (matches[0].info.TickPeriod == 256) != (firstTic > 0) {
						t.Fatalf("matches are %+v", matches)
					}
					m := matches[0]
					for _, stream := range m.inputs {
						if stream.Player == "" {
							t.Error("a stream has no player")
						}
					}
					if equal, least := m.check(t, s.truth, int64(s.ticdup)), len(m.inputs)*4*(s.tics-max(0, firstTic))*3/4; equal < least {
						t.Errorf("%d fields are right, want at least %d", equal, least)
					}
				})
			}
		}
	}
}

func TestStreamEndsWhereItsPlayerLeaves(t *testing.T) {
	m := matchesOf(t, play(plan{players: 3, extratics: 1, leaves: map[int]int{2: 400}}).capture("ann"))[0]
	for _, s := range m.inputs {
		if (s.last != nil) != (s.Player == "2") || s.last != nil && *s.last != 399 {
			t.Errorf("player %s is cut off at %v", s.Player, s.last)
		}
	}
}

func TestServerCaptureNumbersPlayersAfterOneHasLeft(t *testing.T) {
	s := play(plan{players: 3, extratics: 1, leaves: map[int]int{0: 100}})
	m := matchesOf(t, s.between("server", s.timeOf(200), 0))[0]
	var senders []string
	for _, stream := range m.inputs {
		if !stream.Relayed {
			senders = append(senders, stream.Player)
		}
	}
	if slices.Sort(senders); !slices.Equal(senders, []string{"1", "2"}) || m.check(t, s.truth, 1) == 0 {
		t.Errorf("the senders are %q, want 1 and 2", senders)
	}
}

func TestCountAcrossAHole(t *testing.T) {
	s := play(plan{tics: 1500, extratics: 1})
	for missed, wantMatches := range map[int]int{100: 1, 150: 1, 200: 1, 256: 2, 400: 1, 515: 2, 900: 1} {
		c := s.between("ann", 0, s.timeOf(300))
		c.Packets = append(c.Packets, s.between("ann", s.timeOf(300+missed), 0).Packets...)
		matches := matchesOf(t, c)
		if len(matches) != wantMatches {
			t.Errorf("a hole of %d tics gives %d matches, want %d", missed, len(matches), wantMatches)
		}
		equal := 0
		for _, m := range matches {
			equal += m.check(t, s.truth, 1)
		}
		if least := 2 * 4 * (s.tics - missed); equal < least {
			t.Errorf("a hole of %d tics leaves %d right fields, want at least %d", missed, equal, least)
		}
	}
}

func TestCountSurvivesAnUnpluggedCable(t *testing.T) {
	s := play(plan{extratics: 1})
	c := s.between("ann", 0, s.timeOf(300))
	c.UDP(s.timeOf(299)+10*time.Second, s.address(0), s.server(), []byte{0, 11, 0, 0, 0x01, 0x2c, 1})
	c.Packets = append(c.Packets, s.between("ann", s.timeOf(300), 0).Shift(10*time.Second).Packets...)
	if matches := matchesOf(t, c); len(matches) != 1 || matches[0].check(t, s.truth, 1) != 2*5*s.tics {
		t.Errorf("%d matches, want one with every input", len(matches))
	}
}

func TestResendRequestGivesTheFullTic(t *testing.T) {
	s := play(plan{tics: 900, extratics: 1})
	s.inject(s.timeOf(700), 0, []byte{0, 11, 0, 0, 0x02, 0xba, 1})
	messages := run(t, s.between("ann", s.timeOf(600), s.timeOf(800))).Messages
	if first, last := messages[0].Tick, messages[len(messages)-1].Tick; first != 600%256 || last != 799 {
		t.Errorf("the messages run from tic %d to %d, want 88 to 799", first, last)
	}
}
