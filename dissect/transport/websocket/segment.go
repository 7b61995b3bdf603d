package websocket

// Messages reads a TCP segment by itself. If that is whole messages and control
// frames and nothing else, it returns the messages' payloads, unmasked and
// joined, and the offset in the segment of each of their bytes.
func Messages(segment []byte) (payloads []byte, offsets []int, isCompressed, ok bool) {
	inMessage := false
	for at := 0; at < len(segment); {
		var h header
		size, _ := h.read(segment[at:])
		start := at + size
		if size == 0 || h.length > uint64(len(segment)-start) {
			return nil, nil, false, false
		}
		at = start + int(h.length)
		if h.isControl() {
			continue
		}
		if inMessage != (h.opcode == continuation) {
			return nil, nil, false, false
		}
		inMessage, isCompressed = !h.isFinal, isCompressed || h.reserved != 0
		for i := start; i < at; i++ {
			payloads, offsets = append(payloads, segment[i]), append(offsets, i)
		}
		h.unmask(payloads[len(payloads)-int(h.length):])
	}
	return payloads, offsets, isCompressed, !inMessage
}
