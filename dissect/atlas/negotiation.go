package atlas

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	negotiationKind = "negotiation"
	// maxNegotiation bounds a greeting, and the lines from it to the empty one.
	maxNegotiation = 8 << 10

	greetingWord = "ATLAS"
	offerWord    = "ICAN"
	choiceWord   = "IWILL"
	refusalWord  = "Huh?" // the Python library's answer to a bad greeting
)

var negotiationFields = []dissect.FieldInfo{
	{Name: "atlas.greeting", Type: dissect.TextField, Help: "The text after ATLAS"},
	{Name: "atlas.offers", Type: dissect.TextField, Help: "The codecs and filters that a peer offers"},
	{Name: "atlas.choice", Type: dissect.TextField, Help: "The codec that the server chose"},
}

// opensNegotiation reports whether data begins like a line of a negotiation,
// and whether it does or still may.
func opensNegotiation(data []byte) (opens, mayOpen bool) {
	for _, start := range [...]string{greetingWord + " ", greetingWord + "\n", offerWord + " ", choiceWord + " ", refusalWord + "\n"} {
		if size := min(len(data), len(start)); string(data[:size]) == start[:size] {
			return size == len(start), true
		}
	}
	return false, false
}

// step is one message of a negotiation: a greeting, or the lines from there up
// to an empty one.
type step struct {
	greeting, choice dissect.Field // with a nil Value if absent
	offers           []dissect.Field
	unknown          [][]byte // lines, as parts of the message
	isRefusal        bool
}

func readStep(data []byte) (s step) {
	offset := 0
	for raw := range bytes.Lines(data) {
		line := bytes.TrimRight(raw, "\r\n")
		word, rest, _ := bytes.Cut(line, []byte(" "))
		field := byteField("", string(bytes.TrimSpace(rest)), offset, len(raw))
		switch string(word) {
		case greetingWord:
			s.greeting, s.greeting.Name = field, "greeting"
		case offerWord:
			s.offers = append(s.offers, field)
		case choiceWord:
			if s.choice.Value == nil { // any further ones name filters
				s.choice, s.choice.Name = field, "choice"
			}
		case refusalWord:
			s.isRefusal = true
		default:
			if len(line) > 0 {
				s.unknown = append(s.unknown, line)
			}
		}
		offset += len(raw)
	}
	return s
}

func (s step) offerList() string {
	names := make([]string, len(s.offers))
	for i, offer := range s.offers {
		names[i] = offer.Value.(string)
	}
	return strings.Join(names, ", ")
}

type negotiationView struct{}

func (negotiationView) AppendSummary(line []byte, m *dissect.Message) []byte {
	switch s := readStep(m.Data); {
	case s.choice.Value != nil:
		return fmt.Appendf(line, "chooses %s", s.choice.Value)
	case s.offers != nil:
		return fmt.Appendf(line, "offers %s", s.offerList())
	case s.greeting.Value != nil:
		return fmt.Appendf(line, "greets as %q", s.greeting.Value)
	case s.isRefusal:
		return append(line, "refuses the greeting"...)
	case s.unknown != nil:
		return append(line, "an unknown line"...)
	}
	return append(line, "names no codec"...)
}

func (negotiationView) Fields(m *dissect.Message) (fields []dissect.Field) {
	s := readStep(m.Data)
	if s.greeting.Value != nil {
		fields = append(fields, s.greeting)
	}
	if s.offers != nil {
		fields = append(fields, listField("offers", s.offers, 0, len(m.Data)))
	}
	if s.choice.Value != nil {
		fields = append(fields, s.choice)
	}
	return fields
}

// terms is what a connection's negotiation has shown.
type terms struct {
	greetings [2]string
	offers    string
	choice    string
	server    dissect.Side
	hasRoles  bool
	hasFailed bool
}

// negotiate takes bytes up to the end of a line, and returns the rest.
func (s *stream) negotiate(data []byte) []byte {
	part, rest, isWhole := bytes.Cut(data, []byte("\n"))
	if len(s.head)+len(part) > maxNegotiation {
		s.out.Alert(s.at, limitAlert, fmt.Sprintf("the negotiation has no empty line within %d KB", maxNegotiation>>10))
		s.search("a negotiation with no end")
		return data
	}
	s.head = append(s.head, part...)
	if !isWhole {
		return nil
	}
	line := s.head[bytes.LastIndexByte(s.head, '\n')+1:]
	s.head = append(s.head, '\n')
	switch isFirst := !s.hasGreeted; {
	case len(bytes.TrimSuffix(line, []byte("\r"))) == 0:
		s.phase = choosing
		s.conclude(s.at, s.reportStep())
	case string(line) == refusalWord:
	case isFirst && !bytes.HasPrefix(line, []byte(offerWord+" ")) && !bytes.HasPrefix(line, []byte(choiceWord+" ")):
		greeting, ok := s.reportStep().greeting.Value.(string)
		s.terms.greetings[s.at.From] = greeting
		if !ok {
			s.out.Malformed(s.at, wire.Errorf(0, "the greeting does not begin with %s", greetingWord))
		}
	}
	s.hasGreeted = true
	return rest
}

func (s *stream) reportStep() step {
	found := readStep(s.head)
	// An unknown line may be codec data that came too early, with a password in it.
	for _, line := range found.unknown {
		if s.hide {
			copy(line, bytes.Repeat([]byte("*"), len(line)))
		}
	}
	s.out.Message(dissect.Message{Place: s.at, Kind: negotiationKind, Data: s.head, View: negotiationView{}})
	s.head = nil
	return found
}

// conclude takes the step with which one side ends its negotiation.
func (c *connection) conclude(at dissect.Place, s step) {
	t := &c.terms
	switch choice, hasChoice := s.choice.Value.(string); {
	case hasChoice:
		t.choice, t.server, t.hasRoles = choice, at.From, true
		if codec.Named(choice) == 0 {
			c.out.Alert(at, unsupportedAlert, fmt.Sprintf("%s chose the codec %.64q, which is not supported; Packed, XML, Bach, Bach_beta2 and Binary1_beta are", at.Src(), choice))
		}
	case s.offers != nil && t.offers == "":
		t.offers = s.offerList()
		if !t.hasRoles {
			t.server, t.hasRoles = at.From.Other(), true
		}
	case !t.hasFailed:
		t.hasFailed = true
		c.out.Alert(at, noCodecAlert, t.failure(at, s))
	}
}

func (t *terms) failure(at dissect.Place, s step) string {
	switch {
	case s.isRefusal:
		return fmt.Sprintf("no common codec: %s refuses the greeting of %s", at.Src(), at.Dst())
	case t.offers == "":
		return fmt.Sprintf("no common codec: %s ends the negotiation without naming one", at.Src())
	case s.offers != nil:
		return fmt.Sprintf("no common codec: %s offers %.200s, and %s only %.200s", at.Dst(), t.offers, at.Src(), s.offerList())
	}
	return fmt.Sprintf("no common codec: %s offers %.200s, and %s accepts none of that", at.Dst(), t.offers, at.Src())
}
