package lockstep

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	statusSize = 13
	signumBits = 32
)

var errZeroSignum = wire.Errorf(4, "a signum is never 0")

// keyNames are the low bits of a word.
var keyNames = []string{"left", "right", "fire", "centre"}

// Status is the protocol's one message.
type Status struct {
	Word       uint16 // the sender's current input
	Echo       uint16 // the last word that it took from the other peer
	Signum     uint32 // a timestamp in milliseconds that identifies Word; never 0
	EchoSignum uint32 // identifies Echo; 0 if nothing was taken yet
}

// AppendBinary appends the 13 bytes of the message, with their parity.
func (s Status) AppendBinary(b []byte) ([]byte, error) {
	b = binary.BigEndian.AppendUint16(b, s.Word)
	b = binary.BigEndian.AppendUint16(b, s.Echo)
	b = binary.BigEndian.AppendUint32(b, s.Signum)
	b = binary.BigEndian.AppendUint32(b, s.EchoSignum)
	return append(b, parity(b[len(b)-12:])), nil
}

// UnmarshalBinary fails on a wrong length or bad parity.
func (s *Status) UnmarshalBinary(data []byte) error {
	if len(data) != statusSize {
		return sizeError(data)
	}
	if !parityHolds(data) {
		return wire.Errorf(12, "parity is 0x%02x and should be 0x%02x", data[12], parity(data))
	}
	*s = readStatus(data)
	return nil
}

func sizeError(data []byte) error {
	return wire.Errorf(min(len(data), statusSize), "a status has %d bytes, not %d", statusSize, len(data))
}

func readStatus(data []byte) Status {
	b := (*[statusSize]byte)(data) // an array needs no checks of its bounds
	return Status{
		Word:       binary.BigEndian.Uint16(b[0:]),
		Echo:       binary.BigEndian.Uint16(b[2:]),
		Signum:     binary.BigEndian.Uint32(b[4:]),
		EchoSignum: binary.BigEndian.Uint32(b[8:]),
	}
}

// parity is the XOR of the first twelve bytes.
func parity(data []byte) byte {
	b := (*[statusSize - 1]byte)(data)
	x := binary.LittleEndian.Uint32(b[0:]) ^ binary.LittleEndian.Uint32(b[4:]) ^ binary.LittleEndian.Uint32(b[8:])
	x ^= x >> 16
	return byte(x ^ x>>8)
}

func parityHolds(data []byte) bool { return parity(data) == data[12] }

// statusView shows a status. Its Memo is the word's number, or 0.
type statusView struct{}

func (statusView) AppendSummary(line []byte, m *dissect.Message) []byte {
	s := readStatus(m.Data)
	line = append(line, "word "...)
	if m.Memo != 0 {
		line = append(strconv.AppendUint(append(line, '#'), m.Memo, 10), ' ')
	}
	line = appendWord(line, s.Word, s.Signum)
	if s.EchoSignum == 0 {
		line = append(line, ", no echo yet"...)
	} else {
		line = appendWord(append(line, ", echo "...), s.Echo, s.EchoSignum)
	}
	if !parityHolds(m.Data) {
		line = append(line, ", bad parity"...)
	}
	return line
}

// keyLists holds the names of each combination of keys, such as "left+fire".
var keyLists = func() (lists [16]string) {
	for keys := range lists {
		var names []string
		for bit, name := range keyNames {
			if keys>>bit&1 == 1 {
				names = append(names, name)
			}
		}
		lists[keys] = strings.Join(names, "+")
	}
	return lists
}()

func appendWord(line []byte, word uint16, signum uint32) []byte {
	const digits = "0123456789abcdef"
	line = append(line, '0', 'x', digits[word>>12], digits[word>>8&15], digits[word>>4&15], digits[word&15])
	if word&15 != 0 {
		line = append(append(line, ' '), keyLists[word&15]...)
	}
	return strconv.AppendUint(append(line, " @"...), uint64(signum), 10)
}

// keyFields holds the flags of the word and of the echo, for each combination of keys.
var keyFields = func() (fields [2][16][]dissect.Field) {
	for i := range fields {
		for keys := range fields[i] {
			fields[i][keys] = wire.Flags(&dissect.Field{Offset: 16 * i, Bits: 16}, uint64(keys), wire.BigEndian, keyNames...)
		}
	}
	return fields
}()

func (statusView) Fields(m *dissect.Message) []dissect.Field {
	r := wire.Trace(m.Data, wire.BigEndian)
	for i, name := range []string{"word", "echo"} {
		keys := r.U16(name) & 15
		field := r.Last()
		field.Note, field.Children = keyLists[keys], keyFields[i][keys]
	}
	r.U32("signum")
	r.U32("echo_signum")
	r.U8("parity")
	r.Add(dissect.Field{Name: "parity_ok", Value: parityHolds(m.Data)})
	if m.Memo != 0 {
		r.Add(dissect.Field{Name: "number", Value: m.Memo})
	}
	return r.Fields()
}
