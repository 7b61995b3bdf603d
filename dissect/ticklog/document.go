package ticklog

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect/value"
)

// listing is a document that is keyed by tick or by column, written anew with a
// list of records.
type listing struct {
	*io.PipeReader
	isKeyed bool // no name says that its keys are ticks
}

// asList returns nil for any other file.
func asList(file snapshotFile, options *Options) (*listing, error) {
	text, root, err := wholeDocument(file, options)
	if err != nil || !root.Exists() {
		return nil, err
	}
	g := (&document{text: text, options: options}).gridIn(root, 0)
	if g == nil {
		return nil, nil
	}
	from, to := io.Pipe()
	go func() { to.CloseWithError(g.write(to)) }()
	return &listing{from, g.isKeyed}, nil
}

// wholeDocument reads a file that is one value, unless that begins as a record or a list of them does.
func wholeDocument(file snapshotFile, options *Options) (text string, root value.Value, err error) {
	var read strings.Builder
	err = file.with(func(r io.Reader) error {
		for more := int64(firstBuffer); len(options.Patterns) == 0; more = 3 * int64(read.Len()) {
			_, err := io.CopyN(&read, r, more)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			text = strings.TrimSpace(read.String())
			if text == "" || text[0] != '{' && text[0] != '[' {
				return nil
			}
			tree, _ := value.ReadPrinted(text)
			rest := text[tree.End:]
			endsInQuote := strings.LastIndexByte(rest, '"') == 0
			if rest != "" && !endsInQuote || holdsRecords(tree, options) {
				return nil
			}
			if err != nil {
				root = tree
				return nil
			}
		}
		return nil
	})
	if errors.Is(err, errCutState) {
		err = nil
	}
	if read.Len() > maxTick {
		return "", value.Value{}, errors.New("a document with no list of records is larger than 256 MB, which is the limit")
	}
	return text, root, err
}

// holdsRecords reports whether a tree has a tick, or a list of records that stands under no numbered key.
func holdsRecords(tree value.Value, options *Options) bool {
	members := firstItems(tree, mostTrialRecords)
	if tree.Kind == value.List {
		item, _ := firstItemWithTick(tree, options)
		return item.Exists()
	}
	for _, member := range members {
		if _, isKey := parseTick([]byte(member.Name)); isKey {
			return false
		}
		rank := options.tickRank(member.Name)
		isTick := member.Kind == value.Number && rank >= 0 && rank < len(options.Roles[Tick])+len(tickNames)
		if isTick && tree.Start == 0 || member.IsBranch() && holdsRecords(member, options) {
			return true
		}
	}
	return false
}

type document struct {
	text    string
	options *Options
}

// grid is the part of a document that holds the ticks.
type grid struct {
	*document
	// span is what the list takes the place of, and rest is what else stood there.
	span    span
	rest    []string
	columns []gridColumn
	cutKey  *int64 // the last of a column in which the file ends
	// hasTicks means that the cells give the tick, and the keys only say which belong together.
	hasTicks, isKeyed bool
}

type gridColumn struct {
	name  string // empty if the cells are whole records
	cells []gridCell
}

type gridCell struct {
	key        int64
	start, end uint32
}

// gridIn finds the first branch that is keyed by tick, is columns, or is rows under their names.
func (d *document) gridIn(v value.Value, depth int) *grid {
	const deepest = 3
	g := &grid{document: d, span: span{v.Start, v.End}}
	if g.takeKeyed(v, depth == 0) || g.takeRows(v) || g.takeColumns(v) {
		return g
	}
	for _, member := range firstItems(v, mostTrialRecords) {
		if v.Kind != value.Map || depth == deepest || !member.IsBranch() {
			continue
		}
		if inner := d.gridIn(member, depth+1); inner != nil {
			return inner
		}
	}
	return nil
}

// isCutIn reports whether the file ends within an item, so that no bracket follows it.
func isCutIn(branch, item value.Value) bool { return item.End == branch.End }

// cellsOf returns the items of a list, or of a map whose keys are all whole numbers, in their order.
func cellsOf(v value.Value) (cells []gridCell) {
	for item := range v.All() {
		if isCutIn(v, item) {
			break
		}
		key, ok := int64(len(cells)), true
		if v.Kind == value.Map {
			key, ok = parseTick([]byte(item.Name))
		}
		if !ok {
			return nil
		}
		cells = append(cells, gridCell{key, uint32(item.Start), uint32(item.End)})
	}
	slices.SortStableFunc(cells, func(a, b gridCell) int { return cmp.Compare(a.key, b.key) })
	return cells
}

// singular turns a column's name such as ticks or hashes into a field's.
func singular(name string) string {
	return strings.TrimSuffix(strings.Replace(name, "shes", "sh", 1), "s")
}

func (d *document) namesTicks(name string) bool { return d.options.tickRank(singular(name)) >= 0 }

// takeKeyed reads {"100": {...}, "101": {...}}.
func (g *grid) takeKeyed(v value.Value, isRoot bool) bool {
	isNamed := g.namesTicks(v.Name) || slices.Contains([]string{"history", "log", "state", "snapshot"}, singular(PlainName(v.Name)))
	if v.Kind != value.Map || !isRoot && !isNamed {
		return false
	}
	cells := cellsOf(v)
	if len(cells) < 2 {
		return false
	}
	first, _ := value.ReadPrinted(g.textOf(cells[0]))
	last, _ := value.ReadPrinted(g.textOf(cells[len(cells)-1]))
	if id := value.IDName(value.Value{Kind: value.List, Items: []value.Value{first, last}}); id != "" && first.Get(id).Text == strconv.FormatInt(cells[0].key, 10) {
		return false // they are entities
	}
	if paths := tickPaths(first, g.options); len(paths) > 0 && len(paths[0]) == 1 {
		from, _ := parseTick([]byte(first.At(paths[0]).Text))
		to, _ := parseTick([]byte(last.At(paths[0]).Text))
		g.hasTicks = to > from && (g.options.tickRank(paths[0][0].Name) == 0 || 2*(to-from) >= int64(len(cells)))
	}
	g.columns, g.isKeyed = []gridColumn{{"", cells}}, !g.hasTicks && !g.namesTicks(v.Name)
	return true
}

// takeColumns reads {"tick": [100, 101], "crc": [...]}, the same with a map for each
// list, and {"crc": {"100": ..., "101": ...}}.
func (g *grid) takeColumns(v value.Value) bool {
	members := firstItems(v, mostTrialItems)
	lead := slices.IndexFunc(members, func(column value.Value) bool {
		first := firstItems(column, 1)
		return g.namesTicks(column.Name) && len(first) > 0 && first[0].Kind == value.Number
	})
	g.hasTicks = lead >= 0
	if !g.hasTicks {
		lead = slices.IndexFunc(members, func(column value.Value) bool {
			role := newSchema(g.options, "").roleOf(singular(column.Name))
			return column.Kind == value.Map && (role == Checksum || role == Input)
		})
	}
	if v.Kind != value.Map || lead < 0 || len(members) == mostTrialItems {
		return false
	}
	leading := cellsOf(members[lead])
	var columns []gridColumn
	var rest []string
	for _, member := range members {
		cells := cellsOf(member)
		fits := len(cells) == len(leading) || isCutIn(v, member) || !g.hasTicks && newSchema(g.options, "").roleOf(singular(member.Name)) != State
		if member.Kind != members[lead].Kind || len(cells) == 0 || !fits {
			rest = append(rest, strconv.Quote(member.Name)+":"+g.text[member.Start:member.End])
			continue
		}
		if name := singular(member.Name); g.options.tickRank(name) >= 0 || IsChecksumName(name) {
			member.Name = name
		}
		columns = append(columns, gridColumn{member.Name, cells})
		if isCutIn(v, member) {
			g.cutKey = &cells[len(cells)-1].key
		}
	}
	if len(leading) < 2 || g.hasTicks && len(columns) < 2 {
		g.hasTicks, g.cutKey = false, nil
		return false
	}
	g.columns, g.rest = columns, rest
	return true
}

// takeRows reads [["tick", "crc"], [100, ...]], and {"columns": ["tick", "crc"], "data": [[100, ...]]}.
func (g *grid) takeRows(v value.Value) bool {
	header, rows, place := v.Get("columns"), v.Get("data"), int64(0)
	if first := firstItems(v, 1); v.Kind == value.List && len(first) > 0 {
		header, rows, place = first[0], v, -1
	}
	names := firstItems(header, maxColumns)
	if header.Kind != value.List || rows.Kind != value.List || !slices.ContainsFunc(names, func(name value.Value) bool { return g.options.tickRank(name.Text) >= 0 }) {
		return false
	}
	for _, name := range names {
		g.columns = append(g.columns, gridColumn{name: cmp.Or(name.Text, "column")})
	}
	for row := range rows.All() {
		for i, cell := range firstItems(row, len(names)) {
			if place >= 0 && !isCutIn(rows, row) {
				g.columns[i].cells = append(g.columns[i].cells, gridCell{place, uint32(cell.Start), uint32(cell.End)})
			}
		}
		place++
	}
	g.span, g.hasTicks = span{rows.Start, rows.End}, true
	return true
}

func (d *document) textOf(c gridCell) string { return d.text[c.start:c.end] }

// write uses up the cells.
func (g *grid) write(to io.Writer) error {
	w := bufio.NewWriter(to)
	put := func(texts ...string) {
		for _, text := range texts {
			_, _ = w.WriteString(text) // Flush reports any error
		}
	}
	put(g.text[:g.span.start], `{"records":[`)
	end := g.span.start
	for key, ok := g.nextKey(); ok; key, ok = g.nextKey() {
		before, after := "", "\n"            // so that a row counts records
		if c := g.columns[0]; c.name == "" { // a whole record keeps its line
			start := max(end, int(c.cells[0].start))
			before, after = strings.Repeat("\n", strings.Count(g.text[end:start], "\n")), ""
			end = max(end, int(c.cells[0].end))
		}
		put(before, "{", strings.Join(g.takeMembers(key), ","), "},", after)
	}
	put("],", strings.Join(g.rest, ","), "}", g.text[g.span.end:])
	return w.Flush()
}

func (g *grid) nextKey() (key int64, ok bool) {
	for _, c := range g.columns {
		if len(c.cells) > 0 && (!ok || c.cells[0].key < key) {
			key, ok = c.cells[0].key, true
		}
	}
	return key, ok && (g.cutKey == nil || key <= *g.cutKey)
}

func (g *grid) takeMembers(key int64) (members []string) {
	if !g.hasTicks {
		members = append(members, `"tick":`+strconv.FormatInt(key, 10))
	}
	for i, c := range g.columns {
		if len(c.cells) == 0 || c.cells[0].key != key {
			continue
		}
		g.columns[i].cells = c.cells[1:]
		text := g.textOf(c.cells[0])
		if inner, isRecord := strings.CutPrefix(text, "{"); isRecord && c.name == "" {
			members = append(members, strings.TrimSuffix(inner, "}"))
		} else {
			members = append(members, strconv.Quote(cmp.Or(c.name, "state"))+":"+text)
		}
	}
	return members
}
