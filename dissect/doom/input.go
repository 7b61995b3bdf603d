package doom

import (
	"strconv"

	"github.com/tickshark/tickshark/dissect"
)

// input is what a player did in one tic, and the value of its samples.
//
// The fields of Heretic, Hexen and Strife are held only for the tics that flag
// them. Were they kept, no Doom capture that starts mid-match could ever know
// a whole input.
type input [inputSize]byte

// Where the fields are in an input. Those of two bytes are big-endian.
const (
	forwardAt     = 0
	sideAt        = 1
	turnAt        = 2
	buttonsAt     = 4
	consistancyAt = 5
	chatAt        = 6
	extrasAt      = 7 // the flags hasRaven and hasStrife
	lookflyAt     = 8
	artifactAt    = 9
	buttons2At    = 10
	inventoryAt   = 11
	inputSize     = 13
)

// owners gives the flag that governs each byte of an input.
var owners = [inputSize]fieldSet{
	hasForward, hasSide, hasTurn, hasTurn, hasButtons, hasConsistancy, hasChat,
	hasRaven | hasStrife, hasRaven, hasRaven, hasStrife, hasStrife, hasStrife,
}

func (in *input) turn() int64 { return int64(int16(in[turnAt])<<8 | int16(in[turnAt+1])) }

// differences returns the fields in which two inputs differ.
func (in *input) differences(other *input) (set fieldSet) {
	for i, owner := range owners {
		if in[i] != other[i] {
			set |= owner
		}
	}
	return set
}

// rebuilt is an input as far as a capture can tell it. Unknown fields hold 0.
type rebuilt struct {
	input   input
	unknown fieldSet
}

// after returns the input of the next tic.
func (r *rebuilt) after(d *diff) rebuilt {
	next := rebuilt{input: d.values, unknown: r.unknown & keptFields &^ d.flags}
	for i := range chatAt {
		if d.flags&owners[i] == 0 {
			next.input[i] = r.input[i]
		}
	}
	return next
}

func (r *rebuilt) forget(fields fieldSet) {
	r.unknown |= fields
	for i, owner := range owners {
		if r.unknown&owner != 0 {
			r.input[i] = 0
		}
	}
}

// mask returns the bytes for dissect.Sample.Unknown, using the buffer.
func (r *rebuilt) mask(buffer *input) []byte {
	if r.unknown == 0 {
		return nil
	}
	for i, owner := range owners {
		buffer[i] = 0
		if r.unknown&owner != 0 {
			buffer[i] = 0xff
		}
	}
	return buffer[:]
}

// each visits those of the wanted fields that the input has.
func (in *input) each(wanted fieldSet, visit func(name string, value int64, flag fieldSet)) {
	wanted &= keptFields | hasChat | fieldSet(in[extrasAt])
	for _, f := range [...]struct {
		name  string
		value int64
		flag  fieldSet
	}{
		{"forwardmove", int64(int8(in[forwardAt])), hasForward},
		{"sidemove", int64(int8(in[sideAt])), hasSide},
		{"angleturn", in.turn(), hasTurn},
		{"buttons", int64(in[buttonsAt]), hasButtons},
		{"consistancy", int64(in[consistancyAt]), hasConsistancy},
		{"chatchar", int64(in[chatAt]), hasChat},
		{"lookfly", int64(in[lookflyAt]), hasRaven},
		{"artifact", int64(in[artifactAt]), hasRaven},
		{"buttons2", int64(in[buttons2At]), hasStrife},
		{"inventory", int64(in[inventoryAt])<<8 | int64(in[inventoryAt+1]), hasStrife},
	} {
		if wanted&f.flag != 0 {
			visit(f.name, f.value, f.flag)
		}
	}
}

// appendFields appends the wanted fields as name=value, each after a space.
func (in *input) appendFields(line []byte, wanted fieldSet) []byte {
	in.each(wanted, func(name string, value int64, _ fieldSet) {
		line = append(append(append(line, ' '), name...), '=')
		line = strconv.AppendInt(line, value, 10)
	})
	return line
}

func inputOf(value []byte) (in input) {
	copy(in[:], value)
	return in
}

// inputNotation writes the fields that are not 0.
var inputNotation = dissect.Notation{
	Text: func(value []byte) string {
		in := inputOf(value)
		if in == (input{}) {
			return "idle"
		}
		return string(in.appendFields(nil, in.differences(&input{}))[1:])
	},
	Parts: func(value []byte) []dissect.Part {
		in, parts := inputOf(value), make([]dissect.Part, 0, 6)
		in.each(^fieldSet(0), func(name string, value int64, flag fieldSet) {
			parts = append(parts, dissect.Part{Name: name, Text: strconv.FormatInt(value, 10), Cosmetic: flag == hasChat})
		})
		return parts
	},
}

// appendButtonNames appends what a buttons byte means, such as "fire, use".
func appendButtonNames(line []byte, buttons uint8) []byte {
	const (
		fire, use, change, special = 1, 2, 4, 0x80
		pause, save                = special | 1, special | 2
	)
	switch event := buttons & (special | 3); {
	case event == pause:
		return append(line, "pause"...)
	case event == save:
		return append(append(line, "save to slot "...), '0'+buttons>>2&7)
	case buttons&special != 0:
		return append(line, "special"...)
	}
	start := len(line)
	for bit, name := range [...]string{"fire", "use", "weapon "} {
		if buttons&(fire|use|change)>>bit&1 == 0 {
			continue
		}
		if len(line) > start {
			line = append(line, ", "...)
		}
		line = append(line, name...)
	}
	if buttons&change != 0 {
		line = append(line, '0'+buttons>>3&7)
	}
	return line
}

func chatMeaning(char uint8) string {
	const everyone, enter = 5, 13
	switch {
	case char == 0:
		return ""
	case char < everyone:
		return "to player " + strconv.Itoa(int(char)-1)
	case char == everyone:
		return "to everyone"
	case char == enter:
		return "end of message"
	}
	return strconv.QuoteRuneToASCII(rune(char))
}
