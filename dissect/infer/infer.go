// Package infer works out a first description of a game's protocol from its
// packets.
//
// It relies on what games have in common. Ticks rise, and all peers count them
// alike. Inputs change seldom, and slide through a window from one message to
// the next. A checksum of the state looks random, and is equal at all peers
// until they part. A field gets a role only where the packets show that, since
// a wrong role gives a wrong verdict.
package infer

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

const (
	// fewestMessages is how many it takes to say anything.
	fewestMessages = 16
	// mostGroups is how many sets of flows are searched for a game, and
	// mostFlows how many flows of each.
	mostGroups, mostFlows = 8, 12
)

// ErrTooLittle means that no flow has enough packets to infer anything from.
var ErrTooLittle = fmt.Errorf("no flow has the %d packets that it takes to infer a layout", fewestMessages)

// Layout is what was inferred about one protocol.
type Layout struct {
	// Description is YAML for package describe, with the evidence in comments.
	Description []byte
	// Flows are those that it was inferred from, and Messages how many of theirs.
	Flows    []dissect.Flow
	Messages int
	// Found says in a phrase each what has a role, and Doubts in a sentence each
	// what the packets did not tell.
	Found, Doubts       []string
	HasInputs, HasState bool
}

// HasRoles reports whether diff can compare anything under the layout.
func (l *Layout) HasRoles() bool { return l.HasInputs || l.HasState }

// Infer describes the flows that look most like a game, as the protocol of that name.
func (s *Sample) Infer(name string) (*Layout, error) {
	var best *document
	groups := s.groups()
	for _, group := range groups[:min(len(groups), mostGroups)] {
		next := inferGroup(group)
		if next == nil {
			continue
		}
		if best == nil || next.HasInputs || next.HasState && !best.HasState {
			best = next
		}
		if best.HasInputs {
			break
		}
	}
	if best == nil {
		return nil, ErrTooLittle
	}
	return best.layout(name), nil
}

// inferGroup returns nil if the flows have too few messages.
func inferGroup(group []*flow) *document {
	d := &document{group: group}
	flows := group[:min(len(group), mostFlows)]
	var messages []*message
	for _, f := range flows {
		d.Flows = append(d.Flows, f.Flow)
		for i := range f.messages {
			messages = append(messages, &f.messages[i])
		}
	}
	if len(messages) < fewestMessages {
		return nil
	}
	d.Messages = len(messages)
	var frames *framing
	if flows[0].IsStream() || isKCPStream(flows, messages) {
		if !flows[0].IsStream() {
			d.settings = []line{{"stream: true", note(likely, "a length before each message cuts the segments")}}
		}
		pieces := piecesOf(flows)
		messages = cutJSON(pieces)
		if messages != nil && readKeys(d, messages, nil) {
			return d
		}
		frames = findFraming(pieces)
		if frames == nil {
			return d.unframed()
		}
		messages = frames.cut(pieces)
	}
	if !readKeys(d, messages, frames) {
		readBytes(d, messages, frames)
	}
	return d
}

// readBytes fills in the document from messages of binary fields.
func readBytes(d *document, messages []*message, frames *framing) {
	d.Messages = len(messages)
	e := newEnvelope(messages, frames)
	var best *reading
	for _, s := range splits(e.all, e.mayHoldKind) {
		next := e.read(s)
		if best == nil || next.merit() > best.merit() {
			best = next
		}
		if slices.ContainsFunc(best.kinds, func(k *kind) bool { return k.input != nil && (best.hasState() || s.offset >= 0) }) {
			break
		}
	}
	best.describe(d)
}
