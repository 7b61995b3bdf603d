package analyze

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/desync/record"
	"github.com/tickshark/tickshark/dissect/desync/stages"
	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// timerStep is how often timeouts are looked at. Steps fall on multiples of
// it, so that they are the same live and in a replay.
const timerStep = 100 * time.Millisecond

// dozeAfter is the silence after which a flow's timeouts are looked at only once a second.
const dozeAfter = 5 * time.Second

// The alerts about a capture itself.
var (
	damagedAlert     = dissect.AlertType{Code: "capture.damaged", Severity: dissect.Warning, Help: "The file is cut short or has a bad record; what came before it was read"}
	undecodableAlert = dissect.AlertType{Code: "capture.undecodable", Severity: dissect.Warning, Help: "A link type is not supported, or a packet's headers are broken; once for each reason"}
	truncatedAlert   = dissect.AlertType{Code: "capture.truncated", Severity: dissect.Warning, Help: "The snap length cut a packet; once a capture"}
	linkAlert        = dissect.AlertType{Code: "capture.link", Severity: dissect.Warning, Help: "The file says Ethernet, and holds raw IP or Wi-Fi, which is read as such; once a capture"}
	checksumAlert    = dissect.AlertType{Code: "capture.checksum", Severity: dissect.Warning, Help: "A UDP or TCP checksum fails where the others of its direction are right; the packet is not decoded"}
	droppedAlert     = dissect.AlertType{Code: "capture.dropped", Severity: dissect.Warning, Help: "The kernel dropped packets while capturing"}
	limitAlert       = dissect.AlertType{Code: "capture.limit", Severity: dissect.Warning, Help: "A table or buffer was full, and its oldest entries were given up"}
)

// CaptureAlerts lists the alerts about a capture itself.
func CaptureAlerts() []dissect.AlertType {
	return []dissect.AlertType{damagedAlert, undecodableAlert, linkAlert, truncatedAlert, checksumAlert, droppedAlert, limitAlert}
}

// maxNotices bounds the different things said about one capture.
const maxNotices = 32

// Capture is the analysis of one capture. Feed it with Read, or with Packet,
// Advance and Close.
type Capture struct {
	analysis   *Analysis
	name       string
	observer   *Observer
	decoder    *capture.Decoder
	dissectors []dissect.Dissector // parallel to analysis.protocols
	recorder   *record.Observer
	alerter    *stages.Alerter
	keys       keylog.Log // those in the file itself

	flows        flowTable
	waiting      []*layer         // those with held packets, oldest first
	held         int              // bytes in them
	sparePackets []dissect.Packet // for the next probe
	timers       []*layer
	order        orderer
	tally        tally

	segmentFrame int // of the oldest TCP segment behind a hole, or 0
	segmentHold  *hold

	packet  dissect.Packet // reused for each payload
	current *layer         // the one being decoded
	frame   int
	now     capture.Time
	step    capture.Time // the start of the timer step that now is in
	// Waits are measured so that a step of the clock ends none. Flows are idle
	// only beside other traffic, which makes that the same live and in a replay.
	watch, trafficWatch capture.Stopwatch
	traffic, sweptAt    time.Duration // readings of trafficWatch
	noticed             map[string]bool
	self                *dissect.Flow // where alerts about the capture are placed
	isClosed            bool
}

// Capture adds a capture. It fails if a protocol refuses its settings.
func (a *Analysis) Capture(name string) (*Capture, error) {
	c := &Capture{
		analysis: a, name: name, observer: &a.options.Observer,
		noticed: map[string]bool{},
		self:    &dissect.Flow{Source: name, Pieces: a.options.Pieces[name], Protocol: "capture"},
	}
	c.order.observer = c.observer
	keep := a.options.KeepSamples
	c.recorder = record.NewObserver(name, record.Options{KeepSamples: keep, KeepPackets: a.options.Sources > 1 && keep != 0})
	c.recorder.TakenAt, c.recorder.Pieces = a.options.TakenAt[name], c.self.Pieces
	c.alerter = stages.NewAlerter(c.recorder, c.raise)
	a.observers = append(a.observers, c.recorder)
	c.decoder = capture.NewDecoder(c.payload)
	c.decoder.OnPacket = func(p *capture.Packet) { c.begin(p) } // a method value would cost another call
	c.decoder.OnDamaged = c.damaged
	c.decoder.OnMislabelled = func(p *capture.Packet) {
		c.noticeAt(p.Frame, p.Time, linkAlert, "the link type is wrong: the file says Ethernet, and holds raw IP or Wi-Fi frames, which are read as such")
	}
	c.decoder.OnLimit = func(text string) { c.notice(limitAlert, text) }
	config := dissect.Config{Settings: a.options.Settings, ShowSecrets: a.options.ShowSecrets, SeveralCaptures: a.options.Sources > 1}
	config.Keys = []*keylog.Log{&c.keys}
	if a.options.Keys != nil {
		config.Keys = append(config.Keys, a.options.Keys)
	}
	for i, p := range a.protocols {
		d, err := p.New(&output{capture: c, protocol: a.infos[i].Name}, config)
		if err != nil {
			return nil, err
		}
		c.dissectors = append(c.dissectors, d)
	}
	return c, nil
}

// Read analyses the source until it ends or ctx is done, and closes the
// Capture. It does not close the source. A damaged file raises an alert and is
// no error.
func (c *Capture) Read(ctx context.Context, source capture.Source) error {
	const packetsBetweenLooks = 256
	defer c.Close()
	defer func() { c.Dropped(source.Status().Dropped) }()
	var p capture.Packet
	for n := 0; n%packetsBetweenLooks != 0 || ctx.Err() == nil; n++ {
		err := source.Next(&p)
		switch {
		case err == nil:
			c.Packet(&p)
		case errors.Is(err, capture.ErrIdle):
			c.Advance(p.Time)
			if c.observer.Idle != nil {
				c.observer.Idle()
			}
			n = -1
		default:
			return c.Ended(err)
		}
	}
	return ctx.Err()
}

// Ended takes the error with which a source ended. It returns nil for a clean
// end, and for a damaged file, which raises an alert.
func (c *Capture) Ended(err error) error {
	c.decoder.Release()
	if damage, ok := errors.AsType[*capture.DamageError](err); ok {
		c.notice(damagedAlert, damage.In(c.recorder.Pieces))
		return nil
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// AddPiece says that a capture which is still being written goes on in another file.
func (c *Capture) AddPiece(piece capture.Piece) {
	if c.recorder.Pieces == nil {
		c.recorder.Pieces = capture.Pieces{{Name: c.name}}
	}
	c.recorder.Pieces = append(c.recorder.Pieces, piece)
}

// Dropped takes the final count of packets that the capture lost.
func (c *Capture) Dropped(packets int) {
	c.tally.dropped = packets
	if packets > 0 {
		c.notice(droppedAlert, fmt.Sprintf("the kernel dropped %d packets while capturing", packets))
	}
}

// Packet analyses the next packet.
func (c *Capture) Packet(p *capture.Packet) {
	if p.Secrets != nil {
		c.keys.Add(p.Secrets)
	}
	if err := c.decoder.Decode(p); err != nil {
		c.tally.undecodable++
		c.noticeAt(p.Frame, p.Time, undecodableAlert, err.Error())
	}
	c.settle()
}

// begin takes a packet whose payloads are about to come.
func (c *Capture) begin(p *capture.Packet) {
	if uint64(p.Time-c.step) >= uint64(timerStep) {
		c.traffic = c.trafficWatch.At(p.Time)
		c.runTimers(p.Time)
	}
	c.frame, c.now = p.Frame, p.Time
	c.tally.packet(p)
	if p.Length > len(p.Data) {
		c.recorder.SnapLength = max(c.recorder.SnapLength, len(p.Data))
	}
	if c.observer.Packet != nil {
		c.observer.Packet(c.name, p)
	}
}

// settle follows the payloads of a packet.
func (c *Capture) settle() {
	if c.segmentFrame != 0 || c.decoder.IsWaiting() {
		c.holdForSegments()
	}
	c.alerter.Advance(c.now)
	if c.order.isHolding() {
		c.order.drain(c.now)
	}
}

func (c *Capture) damaged(p *capture.Payload) {
	at := dissect.Place{Flow: c.self, Frame: p.Frame, Time: p.Time}
	text := fmt.Sprintf("the %s checksum of %s, from %v to %v, is wrong where the others are right; its receiver drops such a packet, so it is not decoded",
		strings.ToUpper(p.Transport.String()), at.Cite(p.Frame), p.Src, p.Dst)
	c.raise(newAlert(at, checksumAlert, text))
}

// holdForSegments keeps output behind a TCP segment that waits for a hole to
// be filled, since it may yet come out under its own frame.
func (c *Capture) holdForSegments() {
	frame, since := c.decoder.Waiting()
	if frame == c.segmentFrame {
		return
	}
	c.segmentHold.release()
	c.segmentFrame = frame
	if frame != 0 {
		c.segmentHold = c.order.hold(dissect.Place{Frame: frame, Time: since})
	}
}

// Advance lets capture time pass with no packet.
func (c *Capture) Advance(now capture.Time) {
	if c.decoder.CatchUp(now) && c.frame > 0 && now.Sub(c.step) >= timerStep {
		c.settle()
		c.runTimers(now)
	}
}

func (c *Capture) runTimers(now capture.Time) {
	isNewSecond := now/capture.Time(time.Second) != c.step/capture.Time(time.Second)
	c.step = now - now%capture.Time(timerStep)
	c.now = c.step
	c.decoder.Advance(c.now)
	c.holdForSegments()
	c.reviewWaiting()
	c.timers = slices.DeleteFunc(c.timers, func(l *layer) bool { return l.decoder == nil })
	for _, l := range c.timers { // a Carrier's timer may have more added
		if isNewSecond || c.now.Sub(l.flow.last).Abs() < dozeAfter {
			c.current = l
			l.decoder.(dissect.Timer).Advance(c.now)
		}
	}
	c.alerter.Advance(c.now)
	c.closeIdleFlows()
	c.order.drain(c.now)
}

// Close decodes what was still waiting and ends every flow.
func (c *Capture) Close() {
	if c.isClosed {
		return
	}
	c.isClosed = true
	c.decoder.Flush()
	open := c.flows.sorted(byFirstFrame)
	for _, f := range open {
		c.lastChance(&f.layer)
	}
	for _, f := range open {
		c.closeFlow(f)
	}
	for _, d := range c.dissectors {
		if closer, ok := d.(interface{ Close() }); ok {
			closer.Close()
		}
	}
	c.alerter.Advance(c.now)
	c.order.flush()
	c.analysis.crossCheck(c)
}

// notice raises an alert about the capture itself, once for each text.
func (c *Capture) notice(kind dissect.AlertType, text string) { c.noticeAt(c.frame, c.now, kind, text) }

func (c *Capture) noticeAt(frame int, at capture.Time, kind dissect.AlertType, text string) {
	if c.noticed[text] || len(c.noticed) >= maxNotices && kind == undecodableAlert {
		return
	}
	c.noticed[text] = true
	c.raise(newAlert(dissect.Place{Flow: c.self, Frame: frame, Time: at}, kind, text))
}

func (c *Capture) raise(alert dissect.Alert) {
	c.tally.alert(alert)
	c.order.alert(alert)
}

func newAlert(at dissect.Place, kind dissect.AlertType, text string) dissect.Alert {
	return dissect.Alert{Place: at, Code: kind.Code, Severity: kind.Severity, Text: dissect.Printable(text)}
}
