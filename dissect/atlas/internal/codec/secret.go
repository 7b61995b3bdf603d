package codec

// conceal overwrites the bytes of a password with ones that parse alike, so
// that the message keeps its layout. Masked messages are shared between
// goroutines, so it writes only what differs.
func (p *parser) conceal(raw []byte, with byte) {
	if !p.item.isSecret {
		return
	}
	for i := range raw {
		if raw[i] != with {
			raw[i] = with
		}
	}
}

// concealVarints makes the varints of a password zeros of the same length.
func (p *parser) concealVarints(raw []byte) {
	for i := range raw {
		p.conceal(raw[i:i+1], raw[i]&0x80)
	}
}
