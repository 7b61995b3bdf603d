package retroarch

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

var buttonNames = []string{"B", "Y", "select", "start", "up", "down", "left", "right", "A", "X", "L", "R", "L2", "R2", "L3", "R3"}

// wordKind says what one word of an input is.
type wordKind uint8

const (
	opaque wordKind = iota
	buttons
	leftStick
	rightStick
)

var wordNames = [...]string{"word", "buttons", "left stick", "right stick"}

// deviceWords gives the words of each type of device.
var deviceWords = map[uint8][]wordKind{
	1: {buttons},
	2: {opaque, opaque},                         // a mouse
	3: {opaque, opaque, opaque, opaque, opaque}, // a keyboard
	4: {opaque, opaque},                         // a light gun
	5: {buttons, leftStick, rightStick},
}

// pads holds the kind of each of a player's first words, in two bits.
type pads uint32

func (p pads) kind(word, words int) wordKind {
	if words == 1 { // no other device is so small
		return buttons
	}
	return wordKind(p >> (2 * word) & 3)
}

// seats is what is plugged into each port, and which clients hold it.
type seats struct{ devices, holders [ports]uint32 }

// assign gives a client the ports in the mask, and no others.
func (s *seats) assign(client int, mask uint32) {
	for port := range s.holders {
		s.holders[port] = s.holders[port]&^(1<<client) | mask>>port&1<<client
	}
}

func (s *seats) padsOf(client int) (p pads) {
	word := 0
	for port, holders := range s.holders {
		if holders>>client&1 == 0 {
			continue
		}
		for _, kind := range deviceWords[uint8(s.devices[port])] { // the upper bits are a core's own variant
			p |= pads(kind) << (2 * word)
			word++
		}
	}
	return p
}

// readWords reads the rest of an input command.
func readWords(r *wire.Reader, p pads) []byte {
	data := r.Bytes("words", r.Remaining())
	if !r.Tracing() {
		return data
	}
	list := r.Last()
	list.Value, list.Form = nil, dissect.List
	for i := range len(data) / 4 {
		word, kind := binary.BigEndian.Uint32(data[4*i:]), p.kind(i, len(data)/4)
		list.Children = append(list.Children, dissect.Field{
			Value: uint64(word), Note: string(appendMeaning(nil, kind, word)), Offset: list.Offset + 32*i, Bits: 32,
		})
	}
	return data
}

// appendMeaning writes a word as "up+A" or "left stick 100,-20".
func appendMeaning(line []byte, kind wordKind, word uint32) []byte {
	switch {
	case kind == leftStick || kind == rightStick:
		line = append(append(line, wordNames[kind]...), ' ')
		line = append(strconv.AppendInt(line, int64(int16(word)), 10), ',')
		return strconv.AppendInt(line, int64(int16(word>>16)), 10)
	case kind == opaque || word>>len(buttonNames) != 0:
		return strconv.AppendUint(append(line, "0x"...), uint64(word), 16)
	case word == 0:
		return append(line, "no button"...)
	}
	for bit, name := range buttonNames {
		if word>>bit&1 == 1 {
			line = append(append(line, name...), '+')
		}
	}
	return line[:len(line)-1]
}

// notation shows buttons in hex and sticks as x,y, and names each button and axis.
func (p pads) notation() dissect.Notation {
	return dissect.Notation{Text: p.text, Parts: p.parts}
}

func (p pads) text(value []byte) string {
	words := make([]string, len(value)/4)
	for i := range words {
		switch word := binary.BigEndian.Uint32(value[4*i:]); p.kind(i, len(words)) {
		case leftStick, rightStick:
			words[i] = fmt.Sprintf("%d,%d", int16(word), int16(word>>16))
		default:
			words[i] = fmt.Sprintf("0x%04x", word)
		}
	}
	return strings.Join(words, " ")
}

func (p pads) parts(value []byte) (parts []dissect.Part) {
	port := 0
	for i := range len(value) / 4 {
		data, kind := value[4*i:4*i+4], p.kind(i, len(value)/4)
		word := binary.BigEndian.Uint32(data)
		if kind == buttons {
			port++
		}
		prefix := ""
		if port > 1 {
			prefix = fmt.Sprintf("pad %d ", port)
		}
		switch kind {
		case opaque:
			parts = append(parts, dissect.Part{Name: fmt.Sprintf("word %d", i), Text: fmt.Sprintf("0x%04x", word)})
		case buttons:
			for _, part := range dissect.Word(buttonNames...).Split(data) {
				part.Name = prefix + part.Name
				parts = append(parts, part)
			}
		default:
			parts = append(parts,
				dissect.Part{Name: prefix + wordNames[kind] + " x", Text: strconv.Itoa(int(int16(word)))},
				dissect.Part{Name: prefix + wordNames[kind] + " y", Text: strconv.Itoa(int(int16(word >> 16)))})
		}
	}
	return parts
}
