package retroarch

import "github.com/tickshark/tickshark/dissect/wire"

// maxKept is how much of a command is kept. A savestate can have megabytes.
const maxKept = 4096

// splitter cuts one direction of a connection into its greeting and commands.
type splitter struct {
	isGreeted bool // or past where the greeting was
	isLost    bool // the next byte need not begin a command
	partial   []byte
	skip      int64 // what is left of a command beyond maxKept
	dropped   int   // bytes of commands that the capture holds only in part
}

// piece is a greeting, a command, or why there is none. Its data is valid until
// the splitter's next call.
type piece struct {
	data       []byte
	isGreeting bool
	header     header
	err        error
}

// lose notes that bytes are missing before data.
func (s *splitter) lose(data []byte) {
	s.dropped += len(s.partial)
	s.partial, s.skip = s.partial[:0], 0
	if s.isGreeted || !isGreeting(data) {
		s.isGreeted, s.isLost = true, true
	}
}

// next takes the next piece off the front of a segment. It returns false when
// the segment is used up.
func (s *splitter) next(segment *[]byte) (piece, bool) {
	skipped := min(s.skip, int64(len(*segment)))
	*segment, s.skip = (*segment)[skipped:], s.skip-skipped
	if s.isLost {
		start := findCommand(*segment)
		*segment, s.dropped = (*segment)[start:], s.dropped+start
		s.isLost = len(*segment) == 0
	}
	if !s.isGreeted {
		data := s.peek(segment, greetingSize)
		if data == nil {
			return piece{}, false
		}
		s.isGreeted = true
		s.consume(segment, greetingSize)
		return piece{data: data, isGreeting: true}, true
	}
	data := s.peek(segment, headerSize)
	if data == nil {
		return piece{}, false
	}
	h := readHeader(data)
	if !h.isLegal() {
		s.consume(segment, 1)
		s.isLost = true
		return piece{err: wire.Errorf(4, "a command of the kind %s cannot have %d bytes", h.kind, h.size)}, true
	}
	kept := int(min(h.length(), maxKept))
	data = s.peek(segment, kept)
	if data == nil {
		return piece{}, false
	}
	s.consume(segment, kept)
	s.skip = h.length() - int64(kept)
	return piece{data: data, header: h}, true
}

// peek returns the next size bytes. If they have not all come, it keeps what has
// and returns nil.
func (s *splitter) peek(segment *[]byte, size int) []byte {
	if len(s.partial) == 0 && len(*segment) >= size {
		return (*segment)[:size]
	}
	taken := min(max(size-len(s.partial), 0), len(*segment))
	s.partial = append(s.partial, (*segment)[:taken]...)
	*segment = (*segment)[taken:]
	if len(s.partial) < size {
		return nil
	}
	return s.partial[:size]
}

// consume drops what peek returned.
func (s *splitter) consume(segment *[]byte, size int) {
	if len(s.partial) == 0 {
		*segment = (*segment)[size:]
	}
	s.partial = s.partial[:0]
}

// findCommand returns the first offset from which a segment reads as commands,
// or its length. A command that is only a header looks like a pad's words, so
// inside a segment it cannot be the first.
func findCommand(segment []byte) int {
	for offset := 0; offset+headerSize <= len(segment); offset++ {
		rest := segment[offset:]
		if rest[0] == 0 && rest[1] == 0 && (offset == 0 || readHeader(rest).size > 0) && readsAsCommands(rest) {
			return offset
		}
	}
	return len(segment)
}

// readsAsCommands wants known commands as far as the data goes, or as far as the
// second with a payload. At least one must be whole.
func readsAsCommands(data []byte) bool {
	const convincing = 2
	payloads := 0
	for len(data) >= headerSize && payloads < convincing {
		h := readHeader(data)
		if !h.isKnown() || !h.isLegal() || h.code == ack { // which is any eight zeros
			return false
		}
		if h.length() > int64(len(data)) {
			return payloads > 0
		}
		if h.size > 0 {
			payloads++
		}
		data = data[h.length():]
	}
	return payloads > 0 || len(data) == 0
}
