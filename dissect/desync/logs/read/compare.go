package read

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/desync/logs/spell"
	"github.com/tickshark/tickshark/dissect/desync/logs/tree"
	"github.com/tickshark/tickshark/dissect/value"
)

// Comparison is all that the peers have of one tick.
type Comparison struct {
	Tick     int64
	Compared []Part // those that two peers or more have
	Changes  []Change
	// Unknown holds the changes that may be none.
	Unknown []Change
	// CutPeer is a peer whose log may end within the tick, or -1. What it lacks is no change.
	CutPeer int
	// IsDisjoint means that nothing was compared, though two peers have fields that they share at other ticks.
	IsDisjoint bool
	// HasReplaced means that the peers differ in rows which later ones replace.
	HasReplaced bool
	// Blank is the first input that a peer has left blank and another has not, if any.
	Blank *Blank
}

// Blank is an input that could not be compared, as a peer has no value for it.
type Blank struct {
	Part Part
	Peer int
	Tick int64
}

// Change is a place at which the peers' trees differ.
type Change struct {
	Part    Part
	Path    value.Path // from the part's own name down
	Holders []Holder
	// Outcome is Different, or says why the values may be one.
	Outcome     spell.Outcome
	IsReordered bool
	// IsInRow means that a holder lacks the value in a row that it has.
	IsInRow bool
	// IsOfHeading means that lines of free text stand under the one that differs.
	IsOfHeading bool
	// Context holds the words that all have in the same row of a list.
	Context []string
}

// Holder is one side of a Change.
type Holder struct {
	Peer   int
	Player string // set if the value is what this player reported
	Value  value.Value
	Row    int
	Group  int // shared by the holders that agree, from 0
}

// take fills in one side of a change.
func (h *Holder) take(found *tree.Change, side int, v *Version) {
	h.Value = found.Values[side]
	if found.Lines != nil {
		h.Row += found.Lines[side]
	}
	if v.firstTableLine > 0 && !h.Value.IsBranch() {
		h.Value.End = 0 // a cell has no type, though its outline quotes it
	}
}

// IsOneSided reports whether some holder has nothing there.
func (c *Change) IsOneSided() bool {
	return slices.ContainsFunc(c.Holders, func(h Holder) bool { return !h.Value.Exists() })
}

// Name returns the path as people read it.
func (c *Change) Name() string { return c.Path.String() }

var digitsInName = regexp.MustCompile(`-?\d[\d.]*`)

// FieldName returns what the change shares with those of the same field in other entities.
func (c *Change) FieldName() string {
	if len(c.Path) == 1 && !c.IsReordered {
		return c.Part.Name
	}
	general := slices.Clone(c.Path)
	for i, step := range general[1:] {
		if strings.ContainsAny(step.Name, " /#") || step.Name != "" && step.Name[0] <= '9' {
			name, _, _ := strings.Cut(step.Name, "#")
			general[i+1].Name = digitsInName.ReplaceAllString(name, "*")
		}
	}
	if c.IsReordered {
		return strings.TrimSpace(general.General() + " (order)")
	}
	return general.General()
}

// Differs reports whether the peers differ in a class.
func (c *Comparison) Differs(class Class) bool {
	return slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Part.Class == class })
}

// Has reports whether something of a class was compared.
func (c *Comparison) Has(class Class) bool {
	return slices.ContainsFunc(c.Compared, func(part Part) bool { return part.Class == class })
}

// Agrees reports whether a part was compared, and is equal.
func (c *Comparison) Agrees(part Part) bool {
	isOf := func(change Change) bool { return change.Part == part }
	return slices.Contains(c.Compared, part) && !slices.ContainsFunc(c.Changes, isOf) && !slices.ContainsFunc(c.Unknown, isOf)
}

// Versions builds each peer's tree of a tick.
func (m *Match) Versions(tick int64) []*Version {
	versions := make([]*Version, len(m.Peers))
	for peer := range versions {
		versions[peer] = m.Version(peer, tick)
	}
	return versions
}

// At compares the peers at a tick. Callers must not change the result.
func (m *Match) At(tick int64) *Comparison {
	const large, mostKept = 1 << 20, 16
	if i := slices.IndexFunc(m.cache, func(c *Comparison) bool { return c.Tick == tick }); i >= 0 && !m.ShowsLines {
		return m.cache[i]
	}
	c := m.Compare(m.Versions(tick))
	if entries := m.Peers[0].At(tick); len(entries) > 0 && m.Peers[0].Log.Size(int(entries[0])) > large && len(m.cache) < mostKept && !m.ShowsLines {
		for i := range c.Changes {
			c.Changes[i].detach()
		}
		m.cache = append(m.cache, c)
	}
	return c
}

// detach lets go of the text that the change's values were cut from.
func (c *Change) detach() {
	var detached func(v value.Value) value.Value
	detached = func(v value.Value) value.Value {
		v.Name, v.Text, v.Items = strings.Clone(v.Name), strings.Clone(v.Text), slices.Clone(v.Items)
		for i := range v.Items {
			v.Items[i] = detached(v.Items[i])
		}
		return v
	}
	for i := range c.Holders {
		c.Holders[i].Value = detached(c.Holders[i].Value)
	}
	for i, step := range c.Path {
		c.Path[i].Name, c.Path[i].ID = strings.Clone(step.Name), strings.Clone(step.ID)
	}
}

// Compare finds where versions differ. There is one for each peer.
func (m *Match) Compare(versions []*Version) *Comparison {
	c := &Comparison{Tick: versions[0].Tick, CutPeer: -1}
	for _, part := range PartsOf(versions) {
		if part.Class != Checksum || m.IsLive(part) {
			m.comparePart(c, versions, part)
		}
	}
	c.IsDisjoint = len(c.Compared) == 0 && m.withSharedFields(versions) > 1
	for peer, v := range versions {
		c.HasReplaced = c.HasReplaced || v.replaced != 0 && slices.ContainsFunc(versions, func(other *Version) bool { return other.IsHeld && other.replaced != v.replaced })
		if m.HasReports && !v.IsCut {
			m.compareReports(c, peer, v.reports)
		}
	}
	return c
}

// withSharedFields counts the whole versions that have a field which several peers log.
func (m *Match) withSharedFields(versions []*Version) (n int) {
	isShared := func(own PartValue) bool {
		return own.Class == Field && m.Facts[own.Part] != nil && m.Facts[own.Part].IsShared()
	}
	for _, v := range versions {
		if !v.IsCut && slices.ContainsFunc(v.Values, isShared) {
			n++
		}
	}
	return n
}

func (m *Match) comparePart(c *Comparison, versions []*Version, part Part) {
	var holders []Holder
	var values []value.Value
	isList := slices.ContainsFunc(versions, func(v *Version) bool { return tree.IsRows(v.Get(part).Value) })
	for peer, v := range versions {
		if own := v.Get(part); m.isValue(own) || !own.Value.Exists() && (m.hasNone(peer, v, part, isList) || m.lacksInRow(versions, peer, part)) {
			holders, values = append(holders, Holder{Peer: peer, Row: own.Row}), append(values, own.Value)
		} else if c.Blank == nil && m.isBlank(peer, v, part) {
			c.Blank = &Blank{part, peer, v.Tick}
		}
	}
	if len(holders) < 2 {
		return
	}
	c.Compared = append(c.Compared, part)
	for _, found := range tree.Diff(value.Path{{Name: part.Name}}, values) {
		change := Change{Part: part, Path: found.Path, IsReordered: found.Reordered, IsOfHeading: found.IsOfHeading, Context: contextOf(found.Parent)}
		for i, h := range holders {
			change.IsInRow = change.IsInRow || !values[i].Exists() && m.lacksInRow(versions, h.Peer, part)
			h.take(&found, i, versions[h.Peer])
			if !m.mayHaveLost(h, versions[h.Peer], &found, i, isList && isShorter(values[i], values)) && !m.isOverwritten(h, part, versions[h.Peer].Tick) {
				change.Holders = append(change.Holders, h)
			} else if r := m.Peers[h.Peer]; !r.IsEmpty() && versions[h.Peer].Tick == r.Last() {
				c.CutPeer = h.Peer
			}
		}
		if isInTitle(&change, versions) {
			m.addTitle(c, change, versions)
		} else if part.Name != PlayersOrder || change.IsReordered {
			m.add(c, change)
		}
	}
}

// isInTitle reports whether a change stands above the header of snapshots that are tables.
func isInTitle(change *Change, versions []*Version) bool {
	return len(change.Holders) > 0 && !change.IsReordered && !slices.ContainsFunc(change.Holders, func(h Holder) bool {
		line := versions[h.Peer].firstTableLine
		return line == 0 || h.Row > line
	})
}

// addTitle compares the peers that have a title. Only a value that they all name is surely state.
func (m *Match) addTitle(c *Comparison, change Change, versions []*Version) {
	change.Holders = slices.DeleteFunc(change.Holders, func(h Holder) bool { return !versions[h.Peer].hasTitle })
	var own Comparison
	m.add(&own, change)
	if len(own.Changes) > 0 && slices.ContainsFunc(change.Holders, func(h Holder) bool { return h.Value.Name == "" }) {
		change.Outcome = spell.Title
		own = Comparison{Unknown: []Change{change}}
	}
	c.Changes, c.Unknown = append(c.Changes, own.Changes...), append(c.Unknown, own.Unknown...)
}

// contextOf returns the words in which the versions of a row agree.
func contextOf(rows []value.Value) (words []string) {
	if len(rows) == 0 {
		return nil
	}
	for _, member := range rows[0].Items {
		isShared := !slices.ContainsFunc(rows, func(row value.Value) bool { return !value.Equal(row.Get(member.Name), member) })
		if isShared && member.Kind == value.String && !value.IsNumber(member.Text) {
			words = append(words, member.Text)
		}
	}
	return words
}

// compareReports sets the checksums that one log has from several players against each other.
func (m *Match) compareReports(c *Comparison, peer int, reports []report) {
	for _, part := range partsOfReports(reports) {
		change := Change{Part: part, Path: value.Path{{Name: part.Name}}}
		for _, r := range reports {
			if r.Part == part {
				change.Holders = append(change.Holders, Holder{Peer: peer, Player: r.player, Value: r.Value, Row: r.Row})
			}
		}
		if len(change.Holders) < 2 || !m.IsLive(part) {
			continue
		}
		if !slices.Contains(c.Compared, part) {
			c.Compared = append(c.Compared, part)
		}
		if !slices.ContainsFunc(c.Changes, func(other Change) bool { return other.Part == part }) {
			m.add(c, change)
		}
	}
}

func partsOfReports(reports []report) (parts []Part) {
	for _, r := range reports {
		if !slices.Contains(parts, r.Part) {
			parts = append(parts, r.Part)
		}
	}
	return parts
}

// add groups the holders of a change by what their values mean, and keeps it if they differ.
func (m *Match) add(c *Comparison, change Change) {
	var leaders []Holder
	unknown := spell.Same
	for i := range change.Holders {
		h := &change.Holders[i]
		h.Group = len(leaders)
		outcome := spell.Same
		for group, leader := range leaders {
			own := m.compareValues(change.Part, &leader, h)
			if own == spell.Same || own.IsUnknown() {
				h.Group, outcome, unknown = group, spell.Same, max(unknown, own)
				break
			}
			outcome = own
		}
		if h.Group == len(leaders) {
			leaders = append(leaders, *h)
		}
		if outcome != spell.Same && change.Outcome != spell.Different {
			change.Outcome = outcome
		}
	}
	if len(leaders) > 1 {
		c.Changes = append(c.Changes, change)
	} else if change.Outcome = unknown; unknown != spell.Same {
		c.Unknown = append(c.Unknown, change)
	}
}

// LastAgreed returns the last tick before one at which a part was equal.
func (m *Match) LastAgreed(part Part, before int64) (tick int64, ok bool) {
	return m.lastTick(part, before, func(c *Comparison) bool { return c.Agrees(part) })
}

// lastTick gives up after as many ticks as a sparse series could leave out.
func (m *Match) lastTick(part Part, before int64, isWanted func(*Comparison) bool) (tick int64, ok bool) {
	const furthest = 20_000
	tick = before
	for range furthest {
		tick, ok = m.Step(tick, -1)
		if !ok {
			return 0, false
		}
		if holders, isAlike := m.glance(tick, part); isAlike && part.Name == Lines || (holders > 1 || holders > 0 && m.HasReports) && isWanted(m.At(tick)) {
			return tick, true
		}
	}
	return 0, false
}

// glance looks at the index: how many peers may have a part at a tick, and whether
// two or more hold the tick, and wrote it alike.
func (m *Match) glance(tick int64, part Part) (holders int, isAlike bool) {
	c := m.CursorAt(tick)
	for peer, entries := range c.Entries {
		if slices.ContainsFunc(entries, func(entry int32) bool { return part.Class != Checksum || m.LaneOf(peer, entry).Checksums > 0 }) {
			holders++
		}
	}
	return holders, c.Holders > 1 && c.IsAlike()
}

// CursorAt returns a cursor that stands on a tick, or on the next that a peer holds.
func (m *Match) CursorAt(tick int64) *run.Cursor {
	c := run.NewCursor(m.Peers, tick)
	c.Next()
	return c
}

// LastCompared returns the last tick before one at which a part was compared.
func (m *Match) LastCompared(part Part, before int64) (tick int64, ok bool) {
	return m.lastTick(part, before, func(c *Comparison) bool {
		return slices.Contains(c.Compared, part) || m.Facts[part] != nil && m.Facts[part].IsOptional
	})
}

// Surroundings compares what documents hold around their records. What only one of them has is no change.
func (m *Match) Surroundings() []Change {
	var holders []Holder
	var trees []value.Value
	for peer, r := range m.Peers {
		if tree := r.Log.Surroundings(); tree.Exists() {
			holders, trees = append(holders, Holder{Peer: peer}), append(trees, tree)
		}
	}
	if len(trees) < 2 {
		return nil
	}
	var c Comparison
	for _, found := range value.Diff(trees...) {
		if len(found.Path) == 0 {
			continue
		}
		change := Change{Part: Part{Field, found.Path[0].Name}, Path: found.Path, IsReordered: found.Reordered, Holders: slices.Clone(holders)}
		for i, v := range found.Values {
			change.Holders[i].Value = v
		}
		if len(found.Path) > 1 || !change.IsOneSided() {
			m.add(&c, change)
		}
	}
	return c.Changes
}
