package lobby

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/wire"
)

// Command says what a packet is for.
type Command uint8

// The commands.
const (
	Ping      Command = iota + 1 // asks who is there, or answers that
	StartGame                    // opens a match, and carries its seed
	EndGame                      // takes the sender off the list
	Away                         // the sender does not want to play
)

var kinds = []string{"ping", "start-game", "end-game", "away"}

func (c Command) isKnown() bool { return c >= Ping && c <= Away }

func (c Command) kind() string { return kinds[c-Ping] }

// Version is the version of a host's game.
type Version struct{ Major, Minor uint8 }

// String returns the version as in "1.0".
func (v Version) String() string { return string(v.appendText(nil)) }

func (v Version) appendText(b []byte) []byte {
	b = append(strconv.AppendUint(b, uint64(v.Major), 10), '.')
	return strconv.AppendUint(b, uint64(v.Minor), 10)
}

// Packet is the protocol's one message.
type Packet struct {
	Command Command
	Version Version
	// Signum is the sender's clock in milliseconds. The answer to a Ping
	// repeats the request's instead.
	Signum uint32
	Name   string // at most 255 bytes
	Seed   uint32 // StartGame only
}

// AppendBinary appends the packet. It fails on an unknown command or a name
// that is too long.
func (p Packet) AppendBinary(b []byte) ([]byte, error) {
	if !p.Command.isKnown() {
		return b, fmt.Errorf("there is no lobby command %d", p.Command)
	}
	if len(p.Name) > math.MaxUint8 {
		return b, fmt.Errorf("a name of %d bytes is too long; the limit is %d", len(p.Name), math.MaxUint8)
	}
	b = append(b, byte(p.Command), p.Version.Major, p.Version.Minor)
	b = binary.BigEndian.AppendUint32(b, p.Signum)
	b = append(append(b, byte(len(p.Name))), p.Name...)
	if p.Command == StartGame {
		b = binary.BigEndian.AppendUint32(b, p.Seed)
	}
	return b, nil
}

// UnmarshalBinary fails unless data is exactly one packet.
func (p *Packet) UnmarshalBinary(data []byte) error {
	parsed, err := parse(data)
	if err != nil {
		return err
	}
	*p = Packet{parsed.command, parsed.version, parsed.signum, string(parsed.name), parsed.seed}
	return nil
}

// packet is a Packet whose name is still part of the datagram.
type packet struct {
	command Command
	version Version
	signum  uint32
	name    []byte
	seed    uint32
}

func parse(data []byte) (packet, error) {
	if len(data) > 0 && !Command(data[0]).isKnown() {
		return packet{}, wire.Errorf(0, "command %d is none of 1 to 4", data[0])
	}
	r := wire.New(data, wire.BigEndian)
	p := read(&r)
	return p, r.Finish()
}

func read(r *wire.Reader) (p packet) {
	p.command = Command(r.U8("command"))
	if r.Tracing() {
		r.Last().Note = p.command.kind()
	}
	version := r.U16("version")
	p.version = Version{uint8(version >> 8), uint8(version)}
	if r.Tracing() {
		field := r.Last()
		field.Value = p.version.String()
		field.Children = []dissect.Field{
			{Name: "major", Value: uint64(p.version.Major), Offset: field.Offset, Bits: 8},
			{Name: "minor", Value: uint64(p.version.Minor), Offset: field.Offset + 8, Bits: 8},
		}
	}
	p.signum = r.U32("signum")
	p.name = r.Text("name", int(r.U8("name_length")))
	if p.command == StartGame {
		p.seed = r.U32("seed")
	}
	return p
}

// packetView shows a packet. Its Memo is the round trip that it completed, or 0.
type packetView struct{}

func (packetView) AppendSummary(line []byte, m *dissect.Message) []byte {
	p, _ := parse(m.Data) // only packets that parse become messages
	line = append(append(line, p.name...), " v"...)
	line = append(p.version.appendText(line), " @"...)
	line = strconv.AppendUint(line, uint64(p.signum), 10)
	switch {
	case p.command == StartGame:
		return strconv.AppendUint(append(line, ", seed "...), uint64(p.seed), 10)
	case p.command == EndGame:
		return append(line, ", leaves"...)
	case p.command == Away:
		return append(line, ", does not want to play"...)
	case m.Memo != 0:
		line = strconv.AppendFloat(append(line, ", answers after "...), roundTripOf(m), 'f', 1, 64)
		return append(line, " ms"...)
	}
	return line
}

func (packetView) Fields(m *dissect.Message) []dissect.Field {
	r := wire.Trace(m.Data, wire.BigEndian)
	read(&r)
	if m.Memo != 0 {
		r.Add(dissect.Field{Name: "round_trip_ms", Value: roundTripOf(m)})
	}
	return r.Fields()
}

func roundTripOf(m *dissect.Message) float64 { return dissect.Milliseconds(time.Duration(m.Memo)) }
