package retroarch

import (
	"bytes"

	"github.com/tickshark/tickshark/dissect/wire"
)

const (
	greetingSize = 24
	kindGreeting = "greeting"
	signature    = "RANP"
)

// greeting is the bytes that open each direction.
type greeting struct {
	signature []byte
	// version is the client's lowest, or the one that the host chose.
	version uint32
	highest uint32 // the client's
	salt    uint32 // the host's; 0 unless it wants a password
	program uint32 // a hash of RetroArch's version
}

func isGreeting(data []byte) bool { return bytes.HasPrefix(data, []byte(signature)) }

// parse reads greetingSize bytes from a plain or a tracing reader.
func (g *greeting) parse(r *wire.Reader, isFromHost bool) {
	g.signature = r.Text("signature", len(signature))
	r.U32("platform")
	r.U32("compression")
	if isFromHost {
		g.salt = r.U32("salt")
		g.version = r.U32("version")
	} else {
		g.highest = r.U32("highest_version")
		g.version = r.U32("version")
	}
	g.program = r.U32("program_hash")
}
