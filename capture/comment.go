package capture

import "io"

// FirstComment returns the comment of a pcapng file that a [Writer] wrote, or
// else the first one of its first packet. It returns "" for any other file.
func FirstComment(r io.Reader) string {
	const (
		blockStart   = 8 // its type and length
		blockEnd     = 4
		sectionFixed = 16
		packetFixed  = 20
	)
	rest, _ := io.ReadAll(io.LimitReader(r, 4*snapLength)) // what cannot be read has no comment
	if len(rest) < blockStart || le.Uint32(rest) != sectionBlock {
		return ""
	}
	for len(rest) >= blockStart {
		kind, length := le.Uint32(rest), le.Uint32(rest[4:])
		if length < blockStart+blockEnd || uint64(length) > uint64(len(rest)) {
			break
		}
		body := rest[blockStart : length-blockEnd]
		rest = rest[length:]
		switch {
		case kind == sectionBlock && len(body) >= sectionFixed:
			if comment := commentAmong(body[sectionFixed:]); comment != "" {
				return comment
			}
		case kind == packetBlock && len(body) >= packetFixed:
			captured := padded(int(min(le.Uint32(body[12:]), length)))
			return commentAmong(body[min(packetFixed+captured, len(body)):])
		}
	}
	return ""
}

func commentAmong(options []byte) string {
	for len(options) >= 4 {
		code, size := le.Uint16(options), int(le.Uint16(options[2:]))
		if options = options[4:]; code == commentOption && size <= len(options) {
			return string(options[:size])
		}
		options = options[min(padded(size), len(options)):]
	}
	return ""
}
