package ticklog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect/value"
)

// maxCachedNames keeps a log with ever new names from filling the memory.
const maxCachedNames = 1 << 16

// schema gives each name of one log its role.
type schema struct {
	options *Options
	tick    string // in its plain form
	roles   map[string]Role
	fixed   map[string]Role // by plain name: what this log has shown of itself
	nested  []nestedField
	ignored []string // the names of each ignored field's path, plain, each behind a dot
}

// nestedField is a field with a role that stands below the top of a record.
type nestedField struct {
	role Role
	path value.Path
}

func newSchema(options *Options, tick string) *schema {
	s := &schema{options: options, tick: PlainName(tick), roles: map[string]Role{}, fixed: map[string]Role{}}
	for _, name := range options.Ignore {
		s.ignored = append(s.ignored, dotted(name))
	}
	return s
}

var itemMark = regexp.MustCompile(`\[[^]]*\]`)

// dotted turns units[id=7].Pos into .units.pos.
func dotted(path string) (plain string) {
	for name := range strings.SplitSeq(itemMark.ReplaceAllString(path, ""), ".") {
		plain += "." + PlainName(name)
	}
	return plain
}

func (s *schema) fix(plain string, role Role) {
	s.fixed[plain] = role
	clear(s.roles)
}

// roleOfBytes is skimRole for a name that has not been copied.
func (s *schema) roleOfBytes(name []byte) Role {
	if role, known := s.roles[string(name)]; known {
		return role
	}
	return s.skimRole(string(name))
}

func (s *schema) roleOf(name string) Role {
	if role := s.skimRole(name); role != local {
		return role
	}
	return State
}

func (s *schema) skimRole(name string) Role {
	role, known := s.roles[name]
	if !known {
		role = s.findRole(name)
		if role == State && IsLocalName(name) {
			role = local
		}
		if len(s.roles) < maxCachedNames {
			s.roles[strings.Clone(name)] = role
		}
	}
	return role
}

func (s *schema) findRole(name string) Role {
	plain := PlainName(name)
	if plain == s.tick {
		return Tick
	}
	if slices.Contains(s.ignored, "."+plain) || slices.Contains(s.ignored, dotted(name)) {
		return omitted
	}
	for role := Checksum; role < omitted; role++ {
		if slices.ContainsFunc(s.options.Roles[role], func(named string) bool { return PlainName(named) == plain }) {
			return role
		}
	}
	if role, isFixed := s.fixed[plain]; isFixed {
		return role
	}
	role := usualRoles[plain]
	if IsChecksumName(name) && !hasAny(wordsOf(name), otherHashWords) {
		role = Checksum
	}
	if len(s.options.Roles[role]) > 0 {
		return State
	}
	return role
}

// has reports whether a field of this name or path has been met.
func (s *schema) has(name string) bool {
	for known := range s.roles {
		if PlainName(known) == PlainName(name) {
			return true
		}
	}
	return s.tick == PlainName(lastName(name)) ||
		slices.ContainsFunc(s.nested, func(field nestedField) bool { return strings.HasSuffix(dotted(field.path.String()), dotted(name)) })
}

// learn settles the roles that depend on what a log's first records hold.
func (s *schema) learn(records []Record) {
	var states []string
	var hasChecksum, hasOthers bool
	for _, r := range records {
		hasChecksum = hasChecksum || len(r.Checksums) > 0
		for _, field := range r.Fields {
			if PlainName(field.Name) == "state" && !field.IsBranch() {
				states = append(states, field.Text)
			} else {
				hasOthers = true
			}
		}
	}
	// A field named state may as well be a phase or an animation.
	isChecksum := !hasOthers || len(slices.DeleteFunc(slices.Clone(states), LooksLikeHash)) < len(states)/4+1 && slices.ContainsFunc(states, LooksLikeHash)
	if len(states) > 0 && isChecksum && !hasChecksum && len(s.options.Roles[Checksum]) == 0 {
		s.fix("state", Checksum)
	}
	for role := Checksum; role < Match; role++ {
		for _, name := range s.options.Roles[role] {
			s.findNested(role, dotted(name), records)
		}
	}
}

// LooksLikeHash reports whether text is six or more decimal or hex digits.
func LooksLikeHash(text string) bool {
	digits := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), "-"), "0x")
	return len(digits) >= 6 && strings.Trim(digits, "0123456789abcdef") == ""
}

func (s *schema) findNested(role Role, name string, records []Record) {
	for _, r := range records {
		top := value.Value{Kind: value.Map, Items: r.Fields}
		if path := findMember(top, func(path value.Path, _ value.Value) bool { return strings.HasSuffix(dotted(path.String()), name) }); path != nil {
			s.nested = append(s.nested, nestedField{role, path})
			return
		}
	}
}

// findMember returns the shortest path through maps to a member that is wanted.
func findMember(root value.Value, isWanted func(value.Path, value.Value) bool) value.Path {
	type place struct {
		path value.Path
		v    value.Value
	}
	for queue := []place{{nil, root}}; len(queue) > 0; queue = queue[1:] {
		if queue[0].v.Kind != value.Map {
			continue
		}
		for _, member := range firstItems(queue[0].v, mostTrialItems) {
			path := queue[0].path.With(value.Step{Name: member.Name})
			if isWanted(path, member) {
				return path
			}
			if member.Kind == value.Map {
				queue = append(queue, place{path, member})
			}
		}
	}
	return nil
}

// record sorts the members of a record by role.
func (s *schema) record(members []value.Value) (r Record, err error) {
	var lifted []value.Value
	for _, field := range s.nested {
		lifted = append(lifted, value.Value{Kind: value.Map, Items: members}.At(field.path).Named(field.path.String()))
	}
	r.Fields = members[:0]
	hasTick := false
	for _, member := range members {
		role := s.roleOf(member.Name)
		if role == Tick && hasTick && member.Exists() || namesOwner(role) && unfolded(member).IsBranch() {
			role = State
		}
		hasTick = hasTick || role == Tick
		r.Kind += xxhash.Sum64String(member.Name)
		if len(s.ignored) > 0 {
			member = s.pruned(member, dotted(member.Name))
		}
		if err := r.add(role, member); err != nil {
			return r, err
		}
	}
	for i, v := range lifted {
		if err := r.add(s.nested[i].role, v); err != nil {
			return r, err
		}
	}
	return r, nil
}

// namesOwner reports whether a role says whose a record is. A tree of that name is state instead.
func namesOwner(role Role) bool { return role == Player || role == Match }

// pruned returns v without the ignored fields below it.
func (s *schema) pruned(v value.Value, path string) value.Value {
	v = v.Unfold()
	kept := v.Items[:0]
	for _, item := range v.Items {
		below := path
		if v.Kind == value.Map {
			below += "." + PlainName(item.Name)
		}
		if !slices.ContainsFunc(s.ignored, func(name string) bool { return strings.HasSuffix(below, name) }) {
			kept = append(kept, s.pruned(item, below))
		}
	}
	v.Items = kept
	return v
}

func (r *Record) add(role Role, v value.Value) error {
	if role == omitted || role == Tick || role == Match {
		return nil
	}
	if !v.Exists() || role != State && !v.IsBranch() && isBlank(role, v.Text) {
		if role == Input {
			r.BlankInputs = append(r.BlankInputs, v.Name)
		}
		return nil
	}
	if err := checkCell(role, v); err != nil {
		return err
	}
	switch role {
	case Player:
		r.Player = label(v.String())
	case Key:
		r.Keys = append(r.Keys, value.OfString(label(v.String())).Named(v.Name))
	case note:
		r.Notes = append(r.Notes, v.Named(PlainName(v.Name)))
	case Checksum:
		r.Checksums = append(r.Checksums, v)
	case Input:
		r.Inputs = append(r.Inputs, unfolded(v))
	default:
		r.Fields = append(r.Fields, unfolded(v))
	}
	return nil
}

// unfolded reads the tree that a text such as (2, 0) holds.
func unfolded(v value.Value) value.Value {
	if v.Kind != value.String || v.Text == "" || value.IsNumber(v.Text) || !strings.ContainsAny(v.Text[len(v.Text)-1:], ")]}") {
		return v
	}
	tree, err := value.ReadPrinted(v.Text)
	if err != nil || tree.End != len(v.Text) || !tree.IsBranch() || strings.ContainsAny(tree.Text, " 0123456789") && !isWord(tree.Text) {
		return v
	}
	return tree.Named(v.Name)
}

func isWord(text string) bool {
	return text != "" && isLetter(text[0]) && !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f || !inName[r] })
}

var (
	sheetError = regexp.MustCompile(`^#[A-Z/0]+[!?]$|^##+$`)
	// sheetNumber is how a spreadsheet saves a long number, or hex such as 12e45678.
	sheetNumber = regexp.MustCompile(`^-?\d(?:[.,]\d{1,14})?E\+\d+$`)
)

// checkCell fails for a value that a spreadsheet has destroyed.
func checkCell(role Role, v value.Value) error {
	switch {
	case role == Checksum && v.Kind == value.String && strings.Contains(v.Text, "E+") && sheetNumber.MatchString(v.Text):
		return fmt.Errorf("a spreadsheet has rounded the %s to %s; use the file that the game wrote, or import that column as text", v.Name, v.Text)
	case role != State && strings.HasPrefix(v.Text, "#") && sheetError.MatchString(v.Text):
		return fmt.Errorf("the %s %.40q is damaged; use the file that the game wrote, or delete the row", v.Name, v.Text)
	case role == Key || role == Player:
		return checkLabel(role, v.Text)
	}
	return nil
}
