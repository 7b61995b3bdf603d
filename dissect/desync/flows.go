package desync

// Flow is traffic that two captures share and that no protocol has claimed.
type Flow struct {
	Transport string    // such as "udp", or the layer that delivered its messages
	Ends      [2]string // as the first of the Sources shows them
	Sources   [2]string
	// Directions is empty unless the captures were taken at different places.
	// A packet that changed counts in it as one that arrived.
	Directions []Direction
	// Changed lists the first of the ChangedCount packets that differ between the captures.
	Changed      []ChangedPacket
	ChangedCount int
}

// ChangedPacket is one packet, as two captures hold it.
type ChangedPacket struct {
	From, To string
	// Views are in the order in which it travelled. Their values are its bytes in
	// hex, or empty if it may hold a secret or is not a game's.
	Views [2]View
	// Offsets lists the bytes that differ, or that only the longer has.
	Offsets []int
}

// Guess is the comparison of unknown flows under a layout that was inferred.
// It never changes a verdict.
type Guess struct {
	Found   []string // what has a role in the layout, in a phrase each
	Summary string   // the comparison in one sentence
	// First is the first difference, or nil.
	First *Difference
	// Commands save the layout, and compare under it.
	Commands []string
}
