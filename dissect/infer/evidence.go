package infer

import "fmt"

func (in *input) evidence() string {
	const plenty = 16
	if in.window == nil {
		return note(likely, "one a tick, and changes at %d of %d ticks", in.changes, in.ticks)
	}
	return note(either(in.confirmed >= plenty, certain, likely), "%d changes slide through it, %s", in.confirmed, in.window.order())
}

func (s slide) order() string { return either(s.isNewestFirst, "newest first", "oldest first") }

func (in *input) tickEvidence(t *table) string {
	w := in.window
	if w == nil {
		return note(likely, "the peers count it alike, %.0f a second", in.tick.rate(t))
	}
	item := either(w.isTickOfLast, "last", "first")
	switch {
	case w.reach == 0:
		return note(certain, "the inputs slide with it; that of the %s one", item)
	case w.anchor != "":
		return note(likely, "the inputs slide with it; that of the %s one, as %s", item, w.anchor)
	}
	return note(likely, "the inputs slide with it; taken for that of the first one")
}

func (s *state) evidence() string {
	if s.different == 0 {
		return note(certain, "looks random, and is equal at the peers all %d times", s.equal)
	}
	return note(certain, "looks random, and is equal at the peers %d times before they part", s.equal)
}

var stateTickEvidence = note(likely, "the peers' checksums agree under it")

func (p *player) evidence() string {
	if p.takesTurns() {
		return note(certain, "each of its values has ticks of its own")
	}
	return note(likely, "each sender keeps to its own small number")
}

// addFindings says what a kind of message gives diff, and what it leaves open.
func (d *document) addFindings(name string, r *roles) {
	if in := r.input; in != nil {
		shape := "one a message"
		if in.window != nil {
			shape = "a window, " + in.window.order()
		}
		d.Found = append(d.Found, fmt.Sprintf("inputs in %q messages (%s)", name, shape))
		if w := in.window; w != nil && w.reach > 0 && w.anchor == "" {
			d.doubt(fmt.Sprintf("Which item of the window the tick belongs to. It is taken for the first; if it is the last, the inputs' ticks are off by %d.", w.reach))
		}
	}
	if s := r.state; s != nil {
		d.Found = append(d.Found, fmt.Sprintf("a checksum in %q messages", name))
		if r.input != nil && (s.tick == r.input.tick || s.tick.of != nil) {
			d.doubt("Which tick the checksum is of. It has none of its own, so it may be of some ticks before the input's.")
		}
	}
	d.HasInputs, d.HasState = d.HasInputs || r.input != nil, d.HasState || r.state != nil
}

// conclude adds what the messages as a whole leave open.
func (d *document) conclude() {
	const common = 5 // one message in so many
	for _, m := range d.kinds {
		if d.HasInputs && len(m.roles) == 0 && common*m.count >= d.Messages {
			d.doubt(fmt.Sprintf("What the many %q messages hold. If it is inputs, diff compares them only once they have a role.", m.name))
		}
	}
	if !d.HasInputs {
		d.doubt("Where the inputs are. Nothing slides through a window, or changes seldom under a tick that the peers share. " +
			"Inputs that are compressed, encrypted, packed in bits or hardly touched look like that.")
	}
	if !d.HasState {
		d.doubt("Where a checksum of the state is. Nothing that looks random is equal at two peers under one tick. " +
			"The game may send none, or only one peer's, or the peers may differ from the start. Without one, diff cannot see a fault in the simulation.")
	}
}
