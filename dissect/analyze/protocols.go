package analyze

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/atlas"
	"github.com/tickshark/tickshark/dissect/atlas/metaserver"
	"github.com/tickshark/tickshark/dissect/board"
	"github.com/tickshark/tickshark/dissect/doom"
	"github.com/tickshark/tickshark/dissect/frozenbubble"
	"github.com/tickshark/tickshark/dissect/ggpo"
	"github.com/tickshark/tickshark/dissect/lobby"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

// Builtin returns the built-in protocols. When several would claim a flow the
// first one gets it, so those with a signature come first.
func Builtin() []dissect.Protocol {
	return []dissect.Protocol{
		atlas.Protocol{},
		metaserver.Protocol{},
		lobby.Protocol{},
		frozenbubble.Protocol{},
		doom.Protocol{},
		ggpo.Protocol{},
		lockstep.Protocol{},
		board.Protocol{},
	}
}
