package frozenbubble

import (
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
)

// phrases word each kind of move. A digit stands for the value of that slot.
var phrases = [256]string{
	'b': "deals 2 to column 0, row 1",
	'N': "deals 0 as the first shot",
	'T': "deals 0 as the second shot",
	'n': "is ready",
	'!': "starts the round",
	'p': "keeps the connection alive",
	'r': "holds 0",
	'a': "aims at 0",
	'f': "fires at 0 and queues 1",
	's': "lands 2 in column 0, row 1",
	'g': "attacks 0 with 1",
	'm': "takes a penalty: 0 rises to column 1, row 3",
	'M': "has a penalty stick in column 0, row 1",
	'A': "targets 0",
	't': "says: 0",
	'F': "ends the round, won by 0",
	'l': "has left",
	'S': "fired 0, popped 1, sent 2, received 3",
}

var keyNames = map[string]string{"": "no key", "l": "left", "r": "right", "c": "centre"}

func appendNumber(line []byte, n int) []byte { return strconv.AppendInt(line, int64(n), 10) }

// meaning returns a slot's value in words, if it needs any.
func (m *move) meaning(slot int) string {
	switch form := m.grammar.slots[slot].form; {
	case form == colourForm:
		return colours[m.numbers[slot]].name
	case form == keyForm:
		return keyNames[string(m.spans[slot].data)]
	case m.code == 'A' && m.payload.isEmpty():
		return "everyone"
	}
	return ""
}

// moveView shows a game message. Its Memo is the sender's id.
type moveView struct{ roster *roster }

func (v moveView) AppendSummary(line []byte, m *dissect.Message) []byte {
	line = append(v.roster.appendName(line, byte(m.Memo)), ' ')
	body := lineOf(m.Data).from(1)
	var mv move
	if mv.parse(body) != nil {
		return append(append(line, "sends "...), body.data...)
	}
	phrase := phrases[mv.code]
	for i := range len(phrase) {
		slot := int(phrase[i] - '0')
		switch {
		case !isDigit(phrase[i]):
			line = append(line, phrase[i])
		case mv.meaning(slot) != "":
			line = append(line, mv.meaning(slot)...)
		default:
			line = append(line, mv.spans[slot].data...)
		}
	}
	return line
}

func (v moveView) Fields(m *dissect.Message) []dissect.Field {
	line := lineOf(m.Data)
	fields := []dissect.Field{line.upTo(1).field("id", int64(line.data[0]))}
	if nick, ok := v.roster.nick(byte(m.Memo)); ok {
		fields = append(fields, dissect.Field{Name: "player", Value: nick})
	}
	fields = append(fields, line.upTo(2).from(1).textField("code"))
	var mv move
	if mv.parse(line.from(1)) != nil {
		return append(fields, mv.payload.textField("text"))
	}
	for i, s := range mv.grammar.slots[:mv.count] {
		field := s.field(mv.spans[i])
		field.Note = mv.meaning(i)
		fields = append(fields, field)
	}
	return fields
}

func (s slot) field(value span) dissect.Field {
	switch s.form {
	case numberForm, digitForm, colourForm:
		return value.numberField(s.name)
	case ceilingForm:
		return value.list(s.name, ' ', func(colour span) dissect.Field {
			item := colour.numberField("")
			item.Note = colours[colour.data[0]-'0'].name
			return item
		})
	case angleForm:
		angle, _ := strconv.ParseFloat(value.String(), 64)
		return value.field(s.name, angle)
	}
	return value.textField(s.name)
}

// notation shows a sample, which is a game message without its id and line feed.
var notation = dissect.Notation{
	Text:  func(value []byte) string { return dissect.Printable(string(value)) },
	Parts: partsOf,
}

func partsOf(value []byte) []dissect.Part {
	if len(value) == 0 {
		return nil
	}
	var m move
	err := m.parse(span{data: value})
	cosmetic := m.grammar != nil && m.grammar.cosmetic
	parts := []dissect.Part{{Name: "message", Text: m.kind(), Cosmetic: cosmetic}}
	if err != nil {
		return append(parts, dissect.Part{Name: "text", Text: dissect.Printable(string(value)), Cosmetic: cosmetic})
	}
	for i, s := range m.grammar.slots[:m.count] {
		text := dissect.Printable(m.spans[i].String())
		if s.form == colourForm {
			text += " (" + m.meaning(i) + ")"
		}
		parts = append(parts, dissect.Part{Name: strings.ReplaceAll(s.name, "_", " "), Text: text, Cosmetic: cosmetic || s.cosmetic})
	}
	return parts
}
