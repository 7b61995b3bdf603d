package capture

import "io"

// FirstComment returns the comment of a pcapng file, or else the first one of
// its first packet. It returns "" for any other file.
func FirstComment(from io.Reader) string {
	r := pcapngReader{in: &window{reader: io.LimitReader(from, 4*snapLength)}}
	if magic, err := r.in.peek(4); err != nil || be.Uint32(magic) != sectionBlock {
		return ""
	}
	for {
		kind, body, err := r.peekBlock()
		switch {
		case err != nil:
			return ""
		case kind == sectionBlock && len(body) >= sectionFields:
			if comment := r.commentAmong(body[sectionFields:]); comment != "" {
				return comment
			}
		case kind == packetBlock && len(body) >= packetFields:
			captured := int(min(r.order.uint32(body[12:]), maxBlock))
			return r.commentAmong(body[min(packetFields+padded(captured), len(body)):])
		}
		r.in.skip(len(body) + blockFraming)
	}
}

func (r *pcapngReader) commentAmong(options []byte) string {
	for code, value := range r.options(options) {
		if code == commentOption {
			return string(value)
		}
	}
	return ""
}
