package picture

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync"
)

const (
	// maxMessages bounds the messages that an Album keeps. Beyond it, every
	// second one of each flow is dropped.
	maxMessages = 20_000
	maxFlows    = 1024
	maxVersions = 6  // of one board
	maxPanels   = 18 // versions of all boards
)

// Album gathers the boards of some captures. The zero Album is empty.
type Album struct {
	reels  []*reel
	byFlow map[*dissect.Flow]*reel
	kept   int
	thinBy int // only one message in 2^thinBy is kept

	tooManyFlows bool
}

// reel is the messages of one flow that change a board.
type reel struct {
	messages []dissect.Message
	seen     int
	// lastIsExtra means that the last message is kept only for being the last.
	lastIsExtra bool
}

// Add keeps a message if it shows a board. It fits [analyze.Observer].
func (a *Album) Add(m *dissect.Message) {
	if _, ok := m.View.(dissect.GridView); !ok {
		return
	}
	r := a.byFlow[m.Flow]
	if r == nil {
		if len(a.reels) == maxFlows {
			a.tooManyFlows = true
			return
		}
		if a.byFlow == nil {
			a.byFlow = map[*dissect.Flow]*reel{}
		}
		r = &reel{}
		a.byFlow[m.Flow], a.reels = r, append(a.reels, r)
	}
	if r.lastIsExtra {
		r.messages = r.messages[:len(r.messages)-1]
		a.kept--
	}
	r.messages = append(r.messages, *m)
	r.messages[len(r.messages)-1].Data = bytes.Clone(m.Data)
	r.lastIsExtra = r.seen&(1<<a.thinBy-1) != 0
	r.seen++
	a.kept++
	if a.kept > maxMessages {
		a.thin()
	}
}

func (a *Album) thin() {
	a.thinBy++
	a.kept = 0
	for _, r := range a.reels {
		var kept []dissect.Message
		last := len(r.messages) - 1
		for i, m := range r.messages {
			if i%2 == 0 || i == last {
				kept = append(kept, m)
			}
		}
		r.messages, r.lastIsExtra = kept, r.lastIsExtra || last%2 == 1
		a.kept += len(kept)
	}
}

// Boards is the boards of an Album, with their versions lined up.
type Boards struct {
	subjects []*subject
	leftOut  int  // versions that do not fit in a picture
	thinned  bool // there were too many changes to keep them all
	label    func(source string) string
}

// subject is one board. The other versions are compared with the first.
type subject struct {
	versions      []*version
	columns, rows int
	round         bool
	firstDiffers  *state // of the first version; nil if they never differ
}

// version is a board as one flow of one capture shows it.
type version struct {
	name, viewer string
	states       []*state // by time
	byStep       map[int64]*state
	// shift is how much later than the first version it shows the same board,
	// where neither has steps.
	shift time.Duration
}

// state is a version at one moment. It holds no cells, which are large.
type state struct {
	message *dissect.Message
	index   int          // among the message's grids
	time    capture.Time // by the first capture's clock
	step    int64
}

func (s *state) grid() dissect.Grid {
	return s.message.View.(dissect.GridView).Grids(s.message)[s.index]
}

// Boards lines up the versions of each board. The comparison gives the clocks'
// offsets, and keeps apart the boards of different matches. label turns a
// capture's name into what a picture shows.
func (a *Album) Boards(result *desync.Result, label func(source string) string) *Boards {
	b := &Boards{thinned: a.thinBy > 0, label: label}
	if a.tooManyFlows {
		b.leftOut++
	}
	offsets, matches := map[string]time.Duration{}, map[*dissect.Flow]int{}
	for _, s := range result.Sources {
		offsets[s.Name] = s.ClockOffset
	}
	for i, m := range result.Matches {
		for _, flow := range m.Flows {
			matches[flow] = i + 1
		}
	}
	type key struct {
		protocol, name string
		match          int
	}
	byKey := map[key]*subject{}
	var subjects []*subject
	for _, r := range a.reels {
		flow := r.messages[0].Flow
		r.develop(offsets[dissect.Printable(flow.Source)], func(name string) *subject {
			k := key{flow.Protocol, name, matches[flow]}
			if byKey[k] == nil {
				byKey[k] = &subject{}
				subjects = append(subjects, byKey[k])
			}
			return byKey[k]
		})
	}
	b.choose(subjects)
	return b
}

// develop adds a version to the subject of each board that the reel shows.
func (r *reel) develop(offset time.Duration, subjectOf func(name string) *subject) {
	versions := map[string]*version{}
	previous := map[string]dissect.Grid{}
	for i := range r.messages {
		m := &r.messages[i]
		for index, g := range m.View.(dissect.GridView).Grids(m) {
			s, v := subjectOf(g.Name), versions[g.Name]
			if v == nil {
				v = &version{name: g.Name, byStep: map[int64]*state{}}
				versions[g.Name], s.versions = v, append(s.versions, v)
			} else if g.Step != 0 && isSame(g, previous[g.Name]) {
				continue
			}
			previous[g.Name], v.viewer = g, g.Viewer
			s.columns, s.rows, s.round = max(s.columns, g.Columns), max(s.rows, len(g.Rows)), g.Round
			now := &state{message: m, index: index, time: m.Time.Add(-offset), step: g.Step}
			if len(v.states) > 0 { // a capture's clock may step back
				now.time = max(now.time, v.states[len(v.states)-1].time)
			}
			v.states, v.byStep[g.Step] = append(v.states, now), now
		}
	}
}

func isSame(a, b dissect.Grid) bool {
	return a.Step == b.Step && a.Doubt == b.Doubt &&
		slices.EqualFunc(a.Rows, b.Rows, func(x, y dissect.Row) bool { return slices.Equal(x.Cells, y.Cells) })
}

// choose keeps as many subjects as fit, and first those whose versions differ.
func (b *Boards) choose(subjects []*subject) {
	for _, s := range subjects {
		isOthers := func(v *version) bool { return v.viewer != v.name }
		slices.SortStableFunc(s.versions, func(x, y *version) int { return compareBools(isOthers(x), isOthers(y)) })
		b.leftOut += max(0, len(s.versions)-maxVersions)
		s.versions = s.versions[:min(len(s.versions), maxVersions)]
		s.align()
	}
	slices.SortStableFunc(subjects, func(x, y *subject) int { return compareBools(x.firstDiffers == nil, y.firstDiffers == nil) })
	panels := 0
	for _, s := range subjects {
		panels += len(s.versions)
		if panels <= maxPanels {
			b.subjects = append(b.subjects, s)
		} else {
			b.leftOut += len(s.versions)
		}
	}
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	rank := map[bool]int{true: 1}
	return cmp.Compare(rank[a], rank[b])
}

// Omissions says what a limit has kept out of the pictures.
func (b *Boards) Omissions() (notes []string) {
	if b.leftOut > 0 {
		notes = append(notes, fmt.Sprintf("at least %d more boards do not fit in the picture", b.leftOut))
	}
	if b.thinned {
		notes = append(notes, fmt.Sprintf("the boards change more than %d times, so only some of the changes are drawn and compared", maxMessages))
	}
	return notes
}

// IsEmpty reports whether the captures show no board.
func (b *Boards) IsEmpty() bool { return len(b.subjects) == 0 }
