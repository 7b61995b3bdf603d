// Package run reads packets by a compiled description, and reports their
// messages and samples. Package describe builds the exported types, and nothing
// changes them afterwards.
//
// A machine reads one packet into slots. A flow turns what it found into
// output, and a view reads a message again when someone looks.
package run

import (
	"net/netip"
	"sync"

	"github.com/tickshark/tickshark/dissect"
)

// Protocol is a compiled description. It does not change.
type Protocol struct {
	About dissect.Info
	Ports []uint16
	// ProtoFiles are the .proto files that were read, with those that they import.
	ProtoFiles []string
	// JoinsLayer means that the messages of a layer are pieces of one stream.
	JoinsLayer bool
	// NeedsSecrets means that other bytes in place of a secret could change what
	// is decoded or compared. So could any at or below ComparedMembers.
	NeedsSecrets    bool
	ComparedMembers []string

	// A packet is an envelope around one or more messages, each of which is an
	// envelope around the fields of one kind.
	Packet, Message Envelope
	Repeats         bool        // a packet may hold several messages
	Count           *Expression // how many; nil for as many as fit
	Shared          *Block      // the document that every message has after its header, if any
	Kinds           []*Kind

	texts [][]byte // the constants of expressions
	// These say how much room a machine and a flow need.
	Slots, KeptLists, CursorCount, MemoryCount int
	Timing
	machines sync.Pool // for views
}

// Timing is what the roles say about a protocol's matches as a whole.
type Timing struct {
	OwnClocks bool
	MatchID   *Expression
	// Narrowest and Widest are widths of ticks, in bits.
	Narrowest, Widest int
	HasTicks          bool // some role is not setup
	HasEchoes         bool
	Inherits          bool // some role has a field that may be as in the tick before
	NamesPlayers      bool
	StatesRelays      bool // so that they need not be guessed
}

// Files lists what was read besides the description.
func (p *Protocol) Files() []string { return p.ProtoFiles }

func (p *Protocol) isStream(f *dissect.Flow) bool {
	return f.IsStream() || f.Over != "" && p.JoinsLayer
}

// Envelope is what surrounds the content of a packet or a message.
type Envelope struct {
	Header, Trailer *Block
	// Size counts the whole, or only the body if SizeIsBody. It may be nil.
	Size        *Expression
	SizeIsBody  bool
	TrailerBits int    // 0 unless the trailer has a fixed size
	Body        *Field // a name for the content, for checksums
}

// IsEmpty reports whether there is neither a header nor a trailer.
func (e *Envelope) IsEmpty() bool { return len(e.Header.Fields)+len(e.Trailer.Fields) == 0 }

// Kind is one of the description's messages.
type Kind struct {
	Name       string
	When       *Expression // nil if the kind is known by fitting
	Fields     *Block
	Roles      []*Role
	Naming     *Naming
	Memories   []*Memory
	Counters   []Counter
	Template   []Piece // of its summary
	HasSecrets bool
}

func (k *Kind) hasRoles() bool { return len(k.Roles) > 0 }

// TakesAll reports whether every message is of this kind.
func (k *Kind) TakesAll() bool {
	if k.When != nil {
		n, isConstant := k.When.Fixed()
		return isConstant && n != 0
	}
	if len(k.Fields.Fields) != 1 {
		return false
	}
	f := k.Fields.Fields[0]
	isUnchecked := f.When == nil && f.Allowed == nil && f.Condition == nil
	return isUnchecked && (f.Form == BytesForm || f.Form == TextForm) && !f.IsTerminated && f.Length != nil && *f.Length == Length{}
}

// Info implements dissect.Protocol.
func (p *Protocol) Info() dissect.Info { return p.About }

// New implements dissect.Protocol.
func (p *Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	d := &dissector{Protocol: p, out: out, machine: newMachine(p), hosts: map[netip.AddrPort]bool{}, notations: map[*Role]dissect.Notation{}}
	d.machine.hidesSecrets = p.About.Secrets && !config.ShowSecrets
	d.view = &view{Protocol: p, hidesSecrets: d.machine.hidesSecrets}
	return d, nil
}
