package websocket

// Messages reads a TCP segment by itself. If that is whole messages and control
// frames and nothing else, it returns the messages' payloads, unmasked and joined.
func Messages(segment []byte) (payloads []byte, isCompressed, ok bool) {
	inMessage := false
	for len(segment) > 0 {
		var h header
		size, _ := h.read(segment)
		if size == 0 || h.length > uint64(len(segment)-size) {
			return nil, false, false
		}
		payload := segment[size:][:h.length]
		segment = segment[size+len(payload):]
		if h.isControl() {
			continue
		}
		if inMessage != (h.opcode == continuation) {
			return nil, false, false
		}
		inMessage, isCompressed = !h.isFinal, isCompressed || h.reserved != 0
		payloads = append(payloads, payload...)
		h.unmask(payloads[len(payloads)-len(payload):])
	}
	return payloads, isCompressed, !inMessage
}
