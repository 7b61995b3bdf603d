// Package transport holds what the layers in its subfolders share. Each is a
// [dissect.Protocol] that takes packets, and hands up the messages that the
// receiver's library handed the game.
package transport

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

const (
	// MaxMessage is the size of the longest message, once joined and inflated.
	MaxMessage = 32 << 20
	// maxHeld bounds the bytes that one layer holds for all flows of a capture.
	maxHeld = 128 << 20
)

// Protocol makes a [dissect.Protocol] of what is particular to one layer.
type Protocol struct {
	Name  dissect.Layer
	Title string
	On    capture.Transport
	// Fields and Alerts are beside those that all layers have.
	Fields  []dissect.FieldInfo
	Alerts  []dissect.AlertType
	Secrets bool // as in dissect.Info
	// Start returns the layer's dissector for one capture.
	Start func(*Layer) dissect.Dissector
}

// Info implements dissect.Protocol.
func (p *Protocol) Info() dissect.Info {
	name := string(p.Name)
	return dissect.Info{
		Name: name, Title: p.Title, Transports: []capture.Transport{p.On}, Carries: true, Secrets: p.Secrets,
		Kinds: []string{messageKind},
		Fields: append([]dissect.FieldInfo{
			{Name: name + ".size", Type: dissect.NumberField, Help: "The message's length in bytes"},
			{Name: name + ".data", Type: dissect.BytesField, Help: "The message, as the library handed it to the game"},
		}, p.Fields...),
		Settings: []dissect.Setting{stallSetting(p.Name)},
		Alerts:   append([]dissect.AlertType{stallAlert(p.Name), unreadAlert(p.Name)}, p.Alerts...),
	}
}

// New implements dissect.Protocol.
func (p *Protocol) New(out dissect.Output, config dissect.Config) (dissect.Dissector, error) {
	stallAfter, err := config.Duration(stallSetting(p.Name))
	if err != nil {
		return nil, err
	}
	return p.Start(&Layer{Out: out, Config: config, name: p.Name, stallAfter: stallAfter}), nil
}

func stallSetting(name dissect.Layer) dissect.Setting {
	return dissect.Setting{Name: string(name) + ".stall-after", Default: "1s", Help: "How long reliable data may take to get through"}
}

func stallAlert(name dissect.Layer) dissect.AlertType {
	return dissect.AlertType{Code: string(name) + ".stall", Severity: dissect.Warning, Help: "Reliable data has not got through after " + stallSetting(name).Name}
}

func unreadAlert(name dissect.Layer) dissect.AlertType {
	return dissect.AlertType{Code: string(name) + ".unread", Severity: dissect.Warning, Help: "A message that the game may have used cannot be read; once a flow for each reason"}
}

// Layer is one layer's state in one capture.
type Layer struct {
	Out        dissect.Output
	Config     dissect.Config
	name       dissect.Layer
	stallAfter time.Duration
	held       int
}

// Reserve accounts for bytes that are to be held, unless they would pass maxHeld.
func (l *Layer) Reserve(bytes int) bool {
	if l.held+bytes > maxHeld {
		return false
	}
	l.held += bytes
	return true
}

// Free gives back what Reserve took.
func (l *Layer) Free(bytes int) { l.held -= bytes }

// Conn is the part of a [dissect.Carrier] that all layers have.
type Conn struct {
	*Layer
	Flow *dissect.Flow
	// Deliver hands a message up. It may change the packet's place.
	Deliver func(*dissect.Packet)
	meters  [2]meter
	said    map[string]bool
}

// Carry implements dissect.Carrier.
func (c *Conn) Carry(deliver func(*dissect.Packet)) { c.Deliver = deliver }

// Unread reports a message that cannot be read. The reason must be one of a
// few fixed phrases.
func (c *Conn) Unread(at dissect.Place, reason string) {
	c.Out.Unread(at, reason)
	if c.said[reason] {
		return
	}
	if c.said == nil {
		c.said = map[string]bool{}
	}
	c.said[reason] = true
	c.Out.Alert(at, unreadAlert(c.name), fmt.Sprintf("what %s sends cannot all be read: %s", at.Src(), reason))
}

// TooLarge is the reason to give Unread when a limit on size is reached.
var TooLarge = fmt.Sprintf("a message of over %d MB, or over %d MB of unfinished ones", MaxMessage>>20, maxHeld>>20)

// Buffer gathers the pieces of a message, within the limits.
type Buffer struct{ Data []byte }

// Append adds a piece, or reports that there is no room.
func (b *Buffer) Append(l *Layer, piece []byte) bool {
	if len(b.Data)+len(piece) > MaxMessage || !l.Reserve(len(piece)) {
		return false
	}
	b.Data = append(b.Data, piece...)
	return true
}

// Reset empties the buffer, and keeps its memory only if that is small.
func (b *Buffer) Reset(l *Layer) {
	const keep = 16 << 10
	l.Free(len(b.Data))
	b.Data = b.Data[:0]
	if cap(b.Data) > keep {
		b.Data = nil
	}
}
