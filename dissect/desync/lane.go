package desync

import (
	"fmt"

	"github.com/tickshark/tickshark/dissect"
)

// doubt is something odd about a tick that falls short of a desync.
type doubt uint8

const (
	noDoubt       doubt = iota
	cosmetic            // the sides differ in parts that do not change the game
	ignoredCopy         // a copy that was not used differs
	twoVersions         // of an input, in a capture that may be its sender's
	strayEcho           // a wrong echo beside a right one
	unsettled           // a wrong value that the receiver may not have used
	perhapsMissed       // the receiver's capture lacks it, but captures drop packets
	doubts
)

// finding is what a judge makes of one tick.
type finding struct {
	row
	counts bool // the comparison spans the network
	doubt  doubt
	oneEnd bool // only one view holds the tick
	// The rest is set if the row differs.
	cause  Cause
	trail  []cell
	hop    [2]*view // between which the value changed
	reason string
}

// A judge looks at the tick that its zipper has reached.
type judge interface{ judge(*finding) }

// lane is a Lane with the means to judge it.
type lane struct {
	Lane
	views    []*view
	newJudge func(*zipper) judge
	lastTick int64 // from the next tick on, the peers differ by design
	// subject names what is compared, and unseen says which capture it lacks.
	subject, unseen string
}

// walk judges every tick. The finding is reused.
func (l *lane) walk(yield func(*finding) bool) {
	tracks := loadAll(l.views)
	if l.views[0].Unnumbered {
		realign(tracks)
	}
	z := zip(tracks...)
	j := l.newJudge(z)
	var f finding
	for z.next() {
		f = finding{}
		f.Tick, f.Status = z.tick*l.views[0].scale, Unchecked
		j.judge(&f)
		if f.Tick > l.lastTick || z.anyIs(pastCutOff) {
			f = finding{row: f.row}
			f.Status = Unchecked
		}
		if !yield(&f) {
			return
		}
	}
}

func (l *lane) export() Lane {
	exported := l.Lane
	exported.Rows = func(yield func(Row) bool) {
		l.walk(func(f *finding) bool { return yield(Row{f.Tick, f.Status, f.row}) })
	}
	return exported
}

func heading(role Role, v *view) string {
	if v == nil {
		return fmt.Sprintf("%s (no capture)", role)
	}
	return fmt.Sprintf("%s (%s)", role, v.source)
}

// contradiction judges a tick by the most upstream track that holds it, which
// is the nearest that the captures come to the player's own words. Copies are
// held against each other only if ownCopies is set.
func (z *zipper) contradiction(i int, role Role, ownCopies bool, f *finding) bool {
	t, copies := z.tracks[i], z.copies[i]
	if copies[0].is(selfContradicting) {
		f.trail, f.reason = []cell{t.cell(&copies[0], role)}, t.view.reasonAt(z.tick)
		f.Status, f.cause = Differs, Contradicted
		return true
	}
	if len(copies) == 1 || !ownCopies || !t.view.isOwnWord() || t.view.Copies == dissect.LastCopy {
		return false
	}
	other := z.differingCopy(i, &copies[0])
	if other != nil {
		f.contradict(t.cell(&copies[0], Sent), t.cell(other, Sent))
	}
	return other != nil
}

func (f *finding) contradict(one, other cell) {
	f.sides, f.trail = [2]cell{one, other}, []cell{one, other}
	f.Status, f.cause = Differs, Contradicted
}

// differingCopy returns a copy of the tick in track i that differs from e, or nil.
func (z *zipper) differingCopy(i int, e *entry) *entry {
	t := z.tracks[i]
	for k := range z.copies[i] {
		if other := &z.copies[i][k]; t.value(e).compare(t.value(other), &t.view.Notation) == Differs {
			return other
		}
	}
	return nil
}
