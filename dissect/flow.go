package dissect

// Meets reports whether two flows have an end in common. A side of one XOR turn
// is then the side of the other that stands in the same place.
func (f *Flow) Meets(other *Flow) (turn Side, ok bool) {
	for turn := range Side(2) {
		if f.Ends[0] == other.Ends[turn] || f.Ends[1] == other.Ends[turn.Other()] {
			return turn, true
		}
	}
	return 0, false
}
