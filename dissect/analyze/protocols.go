package analyze

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas"
	"github.com/tickshark/tickshark/dissect/atlas/metaserver"
	"github.com/tickshark/tickshark/dissect/board"
	"github.com/tickshark/tickshark/dissect/doom"
	"github.com/tickshark/tickshark/dissect/frozenbubble"
	"github.com/tickshark/tickshark/dissect/ggpo"
	"github.com/tickshark/tickshark/dissect/ggrs"
	"github.com/tickshark/tickshark/dissect/lobby"
	"github.com/tickshark/tickshark/dissect/lockstep"
	"github.com/tickshark/tickshark/dissect/retroarch"
	"github.com/tickshark/tickshark/dissect/transport/enet"
	"github.com/tickshark/tickshark/dissect/transport/kcp"
	"github.com/tickshark/tickshark/dissect/transport/tls"
	"github.com/tickshark/tickshark/dissect/transport/websocket"
)

// Builtin returns the built-in protocols. When several would claim a flow the
// first one gets it, so those with a signature come first.
func Builtin() []dissect.Protocol {
	return []dissect.Protocol{
		tls.Protocol,
		websocket.Protocol,
		enet.Protocol,
		kcp.Protocol,
		atlas.Protocol{},
		metaserver.Protocol{},
		retroarch.Protocol{},
		lobby.Protocol{},
		frozenbubble.Protocol{},
		doom.Protocol{},
		ggrs.Protocol{},
		ggpo.Protocol{},
		lockstep.Protocol{},
		board.Protocol{},
	}
}
