package read

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect/desync/logs/tree"
	"github.com/tickshark/tickshark/dissect/ticklog"
	"github.com/tickshark/tickshark/dissect/value"
)

// Version is one peer's tick.
type Version struct {
	Tick   int64
	IsHeld bool
	// IsCut means that the file ends within it.
	IsCut  bool
	Values []PartValue
	// reports are the checksums of the game that its players' rows give.
	reports []report
	places  map[Part]int // among Values, once there are many
	// replaced is a digest of the rows that later ones have replaced, though nothing shows them to be predictions.
	replaced uint64
	// blanks are the inputs that its rows have a place for, but no value.
	blanks []Part
	// firstTableLine is where the rows of a snapshot's table begin, and hasTitle means that text stands above them.
	firstTableLine int
	hasTitle       bool
}

// PartValue is a part as one peer has it.
type PartValue struct {
	Part
	Value value.Value
	Row   int
}

type report struct {
	PartValue
	player string
}

// Get returns a part, whose Value is Missing if the peer lacks it.
func (v *Version) Get(part Part) PartValue {
	if i := v.find(part); i >= 0 {
		return v.Values[i]
	}
	return PartValue{Part: part}
}

// searched is how many parts or slots are quicker to search than to look up.
const searched = 16

func (v *Version) find(part Part) int {
	if len(v.Values) > searched {
		if v.places == nil {
			v.places = map[Part]int{}
		}
		for i := len(v.places); i < len(v.Values); i++ {
			v.places[v.Values[i].Part] = i
		}
		if i, known := v.places[part]; known {
			return i
		}
		return -1
	}
	for i := range v.Values {
		if v.Values[i].Part == part {
			return i
		}
	}
	return -1
}

// series is a sort of row, of which a tick has either one or a list.
type series struct {
	class Class
	name  string // of the checksum, or of the row's first field
}

// slotID says whose a row is.
type slotID struct {
	series
	kind         uint64
	player       string
	keyName, key string
}

// slot holds the rows of a tick that say the same thing, or else form a list.
type slot struct {
	slotID
	rows []value.Value
	// firstRow and row are the numbers of the first and the last.
	firstRow, row int
}

// isPassOf reports whether a row says what the slot's last does, with a field more or fewer.
func (s *slot) isPassOf(id slotID, fields []value.Value) bool {
	id.kind = s.kind
	if id != s.slotID {
		return false
	}
	fewer, more := fields, s.rows[len(s.rows)-1].Items
	if len(fewer) > len(more) {
		fewer, more = more, fewer
	}
	return len(fewer) > searched || !slices.ContainsFunc(fewer, func(own value.Value) bool { return !(value.Value{Kind: value.Map, Items: more}).Get(own.Name).Exists() })
}

// slots sorts the values of a tick's records.
type slots struct {
	all   []slot
	index map[slotID]int // once there are many
}

func (s *slots) add(id slotID, v value.Value, row int) {
	i, known := s.index[id]
	if s.index == nil {
		i = slices.IndexFunc(s.all, func(other slot) bool { return other.slotID == id })
		known = i >= 0
	}
	if !known {
		i, s.all = len(s.all), append(s.all, slot{slotID: id, firstRow: row})
		if s.index == nil && i >= searched {
			s.index = map[slotID]int{}
			for i := range s.all {
				s.index[s.all[i].slotID] = i
			}
		} else if s.index != nil {
			s.index[id] = i
		}
	}
	own := &s.all[i]
	if n := len(own.rows); n == 0 || id.class != Checksum || own.rows[n-1].Text != v.Text || v.IsBranch() {
		own.rows = append(own.rows, v)
	}
	own.row = row
}

func (m *Match) slotsOf(peer int, records []ticklog.Record) []slot {
	s := slots{all: make([]slot, 0, 4)}
	for _, r := range records {
		id := slotID{player: m.PlayerName(r.Player)}
		fields := m.takeKeys(&r, &id)
		for _, input := range r.Inputs {
			s.add(slotID{series: series{class: Input}, player: m.inputPart(r.Player, input.Name).Name}, input, r.Row)
		}
		for _, checksum := range r.Checksums {
			id.series = series{Checksum, m.checksumName(peer, checksum.Name)}
			s.add(id, checksum, r.Row)
		}
		if m.isSolo {
			id.player = ""
		}
		if len(fields) > 0 {
			id.series, id.kind = series{Field, m.seriesName(fields)}, r.Kind
			if n := len(s.all); n > 0 && s.all[n-1].isPassOf(id, fields) {
				id.kind = s.all[n-1].kind
			}
			s.add(id, value.Value{Kind: value.Map, Items: fields}, r.Row)
		}
		if r.Lines != "" && (m.Peers[peer].Log.LinesCount || m.ShowsLines) {
			s.add(slotID{series: series{Field, Lines}}, value.OfString(r.Lines), r.Row)
		}
	}
	return s.all
}

func (m *Match) inputPart(player, field string) Part {
	switch {
	case !m.namesInputs:
		return Part{Input, m.inputName(player)}
	case player == "":
		return Part{Input, m.name(field)}
	}
	return Part{Input, m.inputName(player) + "." + m.name(field)}
}

// seriesName returns the first name of the first row that had these fields, in whichever order.
func (m *Match) seriesName(fields []value.Value) string {
	const mostKept = 1 << 12
	var names uint64
	for i := range fields {
		names += xxhash.Sum64String(fields[i].Name)
	}
	if name, isKnown := m.seriesNames[names]; isKnown {
		return name
	}
	if len(m.seriesNames) < mostKept {
		m.seriesNames[names] = fields[0].Name
	}
	return fields[0].Name
}

func (m *Match) checksumName(peer int, own string) string {
	name := m.name(own)
	if peer < len(m.aliases) && m.aliases[peer][name] != "" {
		return m.aliases[peer][name]
	}
	return name
}

// takeKeys fills in a record's key, and returns its other fields under their shared names.
func (m *Match) takeKeys(r *ticklog.Record, id *slotID) (fields []value.Value) {
	keys := r.Keys
	fields = make([]value.Value, 0, len(r.Fields))
	for _, field := range r.Fields {
		field.Name = m.name(field.Name)
		if len(r.Keys)+len(r.Inputs) == 0 && !field.IsBranch() && slices.Contains(m.keys, field.Name) {
			keys = append(keys, field)
		} else {
			fields = append(fields, field)
		}
	}
	for i, key := range keys {
		if i == 0 {
			id.keyName, id.key = m.name(key.Name), value.IDText(key)
		} else {
			id.key += "," + value.IDText(key)
		}
	}
	if len(keys) > 0 && len(fields)+len(r.Checksums)+len(r.Inputs) == 0 {
		fields = append(fields, value.OfBool(true).Named("present"))
	}
	return fields
}

// Version builds a peer's tree.
func (m *Match) Version(peer int, tick int64) *Version {
	return m.build(peer, tick, m.Records(peer, tick))
}

func (m *Match) build(peer int, tick int64, records []ticklog.Record) *Version {
	v := &Version{Tick: tick, IsHeld: len(records) > 0}
	if !v.IsHeld {
		return v
	}
	v.IsCut = records[len(records)-1].IsCut
	v.firstTableLine = records[0].FirstTableLine
	if v.firstTableLine > 0 {
		lines := records[0].Lines
		v.hasTitle = strings.Count(lines[:len(lines)-len(strings.TrimLeft(lines, " \n"))], "\n") < v.firstTableLine
	}
	for i := range records {
		for _, name := range records[i].BlankInputs {
			v.blanks = append(v.blanks, m.inputPart(records[i].Player, name))
		}
	}
	all := m.slotsOf(peer, records)
	b := builder{Match: m, version: v, peer: peer}
	v.Values = make([]PartValue, 0, len(all)+1)
	// Where the first keyed row comes again, a new pass begins, and rows that it lacks are gone.
	lastPass := 0
	if i := slices.IndexFunc(all, func(s slot) bool { return s.key != "" }); i >= 0 && len(all[i].rows) > 1 && !m.lists[all[i].series] {
		lastPass = all[i].row
	}
	for i := range all {
		if all[i].key == "" || all[i].row >= lastPass {
			b.add(&all[i])
		}
	}
	if b.isCorrected {
		v.reports = nil
	}
	if m.lists[series{class: Input}] && len(m.Players) > 1 {
		order := value.Value{Kind: value.List}
		for _, r := range records {
			if len(r.Inputs) > 0 {
				order.Items = append(order.Items, value.OfString(m.inputName(r.Player)))
			}
		}
		v.Values = append(v.Values, PartValue{Part{Input, PlayersOrder}, order, records[0].Row})
	}
	return v
}

// builder puts the slots of a tick into a tree.
type builder struct {
	*Match
	version *Version
	peer    int
	// isCorrected means that some player's checksum stands twice.
	isCorrected bool
	rowsAt      map[string]int // the place of each keyed row in its branch
}

func (b *builder) add(s *slot) {
	v := s.rows[len(s.rows)-1]
	isList := b.lists[s.series] || b.version.Tick == ticklog.SetupTick && len(s.rows) > 1
	if isList && s.series != (series{Field, Lines}) {
		v = tree.Rows(value.List, "")
		for _, row := range s.rows {
			tree.Append(&v, row.Named(""))
		}
	}
	switch {
	case s.class == Input:
		b.set(PartValue{Part{Input, s.player}, v, s.row})
	case s.class == Checksum:
		b.addChecksum(s, v)
	case s.name == Lines:
		if isList {
			var text strings.Builder
			for _, row := range s.rows {
				text.WriteString(row.Text)
			}
			v.Text, s.row = text.String(), s.firstRow
		}
		b.set(PartValue{Part{Field, Lines}, b.Peers[b.peer].Log.Outline(v.Text), s.row})
	case isList:
		b.addFields(s, []value.Value{v.Named(b.listName(s.series))})
	default:
		b.addFields(s, v.Items)
		if !b.predicted[s.series] && !b.goesBack {
			b.noteReplaced(s.rows[:len(s.rows)-1], v)
		}
	}
}

func (b *builder) noteReplaced(rows []value.Value, by value.Value) {
	for _, row := range rows {
		if isAlike(row, by) {
			continue
		}
		for _, field := range row.Items {
			if !ticklog.IsLocalName(field.Name) {
				b.version.replaced += field.Hash()
			}
		}
	}
}

// listName is "rows", unless there are several lists to tell apart.
func (b *builder) listName(own series) string {
	for other, isList := range b.lists {
		if isList && other.class == Field && other != own && other.name != Lines {
			return own.name + " rows"
		}
	}
	return "rows"
}

func (b *builder) set(v PartValue) {
	if i := b.version.find(v.Part); i < 0 {
		b.version.Values = append(b.version.Values, v)
	} else if v.Row >= b.version.Values[i].Row {
		b.version.Values[i] = v
	}
}

func (b *builder) addChecksum(s *slot, v value.Value) {
	own := PartValue{Part{Checksum, s.name}, v, s.row}
	switch {
	case s.key != "":
		key := s.key
		if s.player != "" && !b.isSolo {
			key = s.player + "," + key
		}
		row := b.row(own.Part, key, s.row)
		v.Name, v.Start = row.Name, row.Start
		*row = v
	case b.ownChecksums && s.player != "":
		own.Name += "[player=" + s.player + "]"
		b.set(own)
	default:
		b.set(own)
		b.isCorrected = b.isCorrected || len(s.rows) > 1
		if s.player != "" {
			b.version.reports = append(b.version.reports, report{own, s.player})
		}
	}
}

// row returns the place for a keyed row in a part.
func (b *builder) row(part Part, key string, number int) *value.Value {
	i := b.version.find(part)
	if i < 0 || !tree.IsRows(b.version.Values[i].Value) {
		b.set(PartValue{part, tree.Rows(value.Map, ""), number})
		i = b.version.find(part)
	}
	if b.rowsAt == nil {
		b.rowsAt = map[string]int{}
	}
	rows, id := &b.version.Values[i].Value, string(rune(part.Class))+part.Name+"\n"+key
	place, known := b.rowsAt[id]
	if !known {
		place = len(rows.Items)
		b.rowsAt[id] = place
		tree.Append(rows, value.Value{Kind: value.Map, Name: "[" + key + "]"})
	}
	return &rows.Items[place]
}

func (b *builder) addFields(s *slot, fields []value.Value) {
	owner := ""
	if s.player != "" {
		owner = "player[" + s.player + "]."
	}
	if s.key != "" {
		row := b.row(Part{Field, owner + s.keyName}, s.key, s.row)
		row.Items = append(row.Items, fields...)
		return
	}
	var repeats map[string]int
	for _, field := range fields {
		part := Part{Field, owner + field.Name}
		if first := b.version.find(part); first >= 0 && b.version.Values[first].Row != s.row {
			part.Name += " beside " + s.name // another sort of row has a field of this name
		}
		if b.version.find(part) >= 0 {
			if repeats == nil {
				repeats = map[string]int{}
			}
			repeats[part.Name]++
			part.Name += "#" + strconv.Itoa(repeats[part.Name]+1)
		}
		b.set(PartValue{part, field, s.row})
	}
}
