package atlas

import (
	"cmp"
	"fmt"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas/internal/codec"
	"github.com/tickshark/tickshark/dissect/atlas/internal/object"
)

type phase uint8

const (
	opening     phase = iota // too few bytes to tell whether a negotiation comes
	negotiating              // up to the empty line
	choosing                 // too few bytes to tell the codec
	reading
	ignoring // the codec is not supported
)

// stream turns the bytes of one direction into messages.
type stream struct {
	*connection
	at         dissect.Place // of its newest packet; Flow is nil before the first
	phase      phase
	head       []byte // what waits in the phases before reading
	hasGreeted bool

	// readers has one entry, except in a search for the codec.
	readers []*codec.Reader
	codec   codec.Codec // of its newest message

	lostBy    string // why it is searching, if it is
	lostAt    int    // the reader's offset then
	lostFrame int    // the newest frame in which a message may have passed unread
	onTrial   int    // its messages in connection.trial that a search has found
}

func (s *stream) take(p *dissect.Packet) {
	isFirst := s.at.Flow == nil
	s.at = p.Place
	if p.Gap {
		s.gap(isFirst)
	}
	s.feed(p.Data)
	if p.End {
		s.end("the connection")
	}
}

func (s *stream) gap(isFirst bool) {
	cause := "a late start of the capture"
	if !isFirst {
		cause, s.lostFrame = "a gap in the capture", s.at.Frame
		s.settle()
		if size := s.unfinished(); size > 0 {
			s.out.Alert(s.at, incompleteAlert, fmt.Sprintf("a gap in the capture cuts a message off after %d bytes", size))
		}
	}
	switch s.phase {
	case opening, negotiating:
		s.phase, s.head, s.lostBy = opening, nil, cause
	case choosing, reading:
		s.search(cause)
	}
}

func (s *stream) feed(data []byte) {
	for len(data) > 0 {
		switch s.phase {
		case opening:
			data = s.open(append(s.head, data...))
		case negotiating:
			data = s.negotiate(data)
		case choosing:
			data = s.choose(append(s.head, data...))
		case reading:
			s.read(data)
			return
		default:
			return
		}
	}
}

// open and choose look at the first bytes of their phase. They return them once
// they have moved to another.
func (s *stream) open(data []byte) []byte {
	s.head = nil
	switch opens, mayOpen := opensNegotiation(data); {
	case opens:
		s.phase, s.lostBy = negotiating, ""
	case mayOpen:
		s.head = data
		return nil
	case s.lostBy != "":
		s.search(s.lostBy)
	case codec.Guess(data[0], 0) != 0:
		s.phase = choosing
	default:
		s.phase = negotiating
	}
	return data
}

func (s *stream) choose(data []byte) []byte {
	s.head = nil
	if len(data) < 2 {
		s.head = data
		return nil
	}
	chosen, seen := codec.Named(s.terms.choice), codec.Guess(data[0], data[1])
	// After Bach's '[', these would be a comment and the end of the stream.
	isPacked := seen == codec.Packed && data[1] != '#' && data[1] != ']'
	switch {
	case isPacked && s.terms.choice != "" && chosen != codec.Packed:
		chosen = codec.Packed
		s.out.Alert(s.at, wrongCodecAlert, fmt.Sprintf("%s writes Packed, though %.64s was chosen; the stock C++ client always does", s.at.Src(), s.terms.choice))
	case s.terms.choice != "" && chosen == 0:
		s.phase = ignoring
		return nil
	}
	if c := cmp.Or(chosen, seen); c != 0 {
		s.phase, s.readers = reading, []*codec.Reader{codec.NewReader(c, s.hide)}
	} else {
		s.search("bytes in no known codec")
	}
	return data
}

// search gives up what is unread, and looks for the next operation.
func (s *stream) search(cause string) {
	if s.readers == nil {
		candidates := searchedCodecs
		if known := cmp.Or(codec.Named(s.terms.choice), s.streams[s.at.From.Other()].codec); known != 0 {
			candidates = []codec.Codec{known}
		}
		for _, c := range candidates {
			s.readers = append(s.readers, codec.NewReader(c, s.hide))
		}
	}
	for _, r := range s.readers {
		r.Search()
	}
	s.phase, s.head, s.lostBy, s.lostAt = reading, nil, cause, s.readers[0].Offset()
}

func (s *stream) read(data []byte) {
	for _, r := range s.readers {
		r.Feed(data)
		for event := r.Next(); event != codec.NeedMore; event = r.Next() {
			if event == codec.Failed {
				s.failed(r)
			} else {
				s.found(r)
			}
		}
		if s.readers[0] == r && len(s.readers) == 1 {
			return
		}
	}
}

func (s *stream) found(r *codec.Reader) {
	data, root := r.Message()
	m := message{Place: s.at, codec: r.Codec(), data: data, misreading: r.Misreading()}
	if r.Searching() {
		if s.onTrial == 0 && !object.Of(root).IsOperation() {
			return
		}
		s.onTrial++
		if s.onTrial == 1 {
			m.lostBy, m.skipped = s.lostBy, r.Offset()-s.lostAt
			s.readers = []*codec.Reader{r}
			if m.skipped > len(r.Codec().Separator()) {
				s.lostFrame = s.at.Frame
			}
		}
		m.searcher = r
	}
	s.deliver(m, root)
}

func (s *stream) failed(r *codec.Reader) {
	err := r.Err()
	if len(s.readers) == 1 {
		s.lostFrame = s.at.Frame
	}
	if s.lostBy != "" && (s.onTrial == 0 || err.IsStray) {
		s.refute(s.at.From)
		return
	}
	s.settle()
	r.SetSearching(true)
	s.lostBy, s.lostAt = "a message that could not be read", err.Start
	if err.IsLimit {
		s.out.Alert(s.at, limitAlert, fmt.Sprintf("%s message skipped, %s", r.Codec(), &err))
	} else {
		s.out.Malformed(s.at, fmt.Errorf("%s message, %w", r.Codec(), &err))
	}
}

// unfinished returns the size so far of a message that has certainly begun.
func (s *stream) unfinished() int {
	switch {
	case s.phase == negotiating:
		return len(s.head)
	case s.phase != reading || s.lostBy != "":
		return 0
	}
	return s.readers[0].Unread()
}

// end reports what is left over when the connection or the capture ends.
func (s *stream) end(what string) {
	s.settle()
	if size := s.unfinished(); size > 0 {
		s.out.Alert(s.at, incompleteAlert, fmt.Sprintf("%s ends %d bytes into a message that %s never completed", what, size, s.at.Src()))
	} else if s.phase == reading && s.lostBy != "" {
		if skipped := s.readers[0].Offset() + s.readers[0].Unread() - s.lostAt; skipped > 0 {
			s.out.Alert(s.at, resyncAlert, fmt.Sprintf("after %s, no operation was found in the remaining %d bytes", s.lostBy, skipped))
		}
	}
	for _, r := range s.readers {
		r.Close()
	}
	s.phase, s.head, s.readers = ignoring, nil, nil
}
