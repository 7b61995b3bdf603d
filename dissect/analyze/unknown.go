package analyze

import (
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/unknown"
)

// showUnknown reports an unclaimed payload as a message, if the user asked for
// those. It counts in no Summary, and a protocol may yet claim its flow.
func (c *Capture) showUnknown(l *layer, p *dissect.Packet) {
	if !c.analysis.options.ShowUnknown || c.observer.Message == nil {
		return
	}
	if l.unknown == nil {
		shown := l.info
		shown.Protocol = unknown.Name
		l.unknown = &shown
	}
	message := unknown.Message(l.unknown, p, c.analysis.options.ShowSecrets)
	c.order.message(&message)
}
