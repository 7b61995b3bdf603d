package unknown

// Habit is what a byte does from one payload to the next.
type Habit uint8

// The habits.
const (
	Constant Habit = iota
	Counting
	Changing
)

// Habits judges each byte of one sender's payloads, in their order. It goes by
// those that are Usual, since others are likely to have another layout.
func Habits(payloads [][]byte) (habits []Habit, isUsual func([]byte) bool) {
	const rarest = 12 // one payload in so many
	sizes, longest := map[int]int{}, 0
	for _, p := range payloads {
		sizes[len(p)]++
	}
	most := 0
	for _, n := range sizes {
		most = max(most, n)
	}
	isUsual = func(p []byte) bool { return sizes[len(p)]*rarest >= len(payloads) || 3*sizes[len(p)] >= most }
	var usual [][]byte
	for _, p := range payloads {
		if isUsual(p) {
			usual, longest = append(usual, p), max(longest, len(p))
		}
	}
	const fewestMoves = 4
	courses := make([]course, longest+2) // with a still byte at each end
	for offset := range longest {
		courses[offset+1] = courseAt(usual, offset)
	}
	counts := func(c course) bool { return c.moves >= fewestMoves && 10*c.rises >= 9*c.moves }
	for offset := range longest {
		c := courses[offset+1]
		switch isCarry := c.byOne == c.moves && (counts(courses[offset]) || counts(courses[offset+2])); {
		case c.moves == 0:
			habits = append(habits, Constant)
		case counts(c) || isCarry:
			habits = append(habits, Counting)
		default:
			habits = append(habits, Changing)
		}
	}
	return habits, isUsual
}

// course counts a byte's moves.
type course struct{ moves, rises, byOne int }

func courseAt(payloads [][]byte, offset int) (c course) {
	previous := -1
	for _, p := range payloads {
		if offset >= len(p) {
			continue
		}
		step := int8(int(p[offset]) - previous)
		if previous >= 0 && step != 0 {
			c.moves++
			if step > 0 {
				c.rises++
			}
			if step == 1 {
				c.byOne++
			}
		}
		previous = int(p[offset])
	}
	return c
}
