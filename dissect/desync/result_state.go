package desync

// HasTick is false for a difference in the setup, or between two snapshots.
func (d Difference) HasTick() bool { return d.Cause != Setup && !d.NoTick }

// GameState is what the logs of a match show of the peers' games.
type GameState struct {
	Peers []string // the order of all values below
	// Tick is that of the first difference, or else the first one compared.
	Tick int64
	// NoTicks means that each peer gave one state, whose tick is not known.
	NoTicks bool
	// Fields lists what differs at Tick. FieldCount may be more than it holds.
	Fields     []FieldChange
	FieldCount int
	// Kind is the kind of the first difference, if its values show one.
	Kind DifferenceKind
	// Spread follows the difference from Tick on.
	Spread []Spread
	// Inputs holds the inputs of the last ticks up to Tick, with a column for each player.
	Inputs *PeerTable
	// SetAside lists the fields that differ by design.
	SetAside []SetAside
	Trees    Trees
}

// DifferenceKind is a sort of difference that points to a sort of bug.
type DifferenceKind string

// The kinds of differences.
const (
	FloatRounding DifferenceKind = "float"     // floats lie a few ULPs apart
	NotANumber    DifferenceKind = "nan"       // one peer has NaN or an infinity
	OtherOrder    DifferenceKind = "order"     // the same items stand in another order
	OneSided      DifferenceKind = "one_sided" // an entity or a call is at one peer only
	RandomDraw    DifferenceKind = "random"    // a random generator differs
	TickBehind    DifferenceKind = "behind"    // one peer has another's values of the tick before
)

// FieldChange is a field in which the peers differ.
type FieldChange struct {
	// Group is the entity or branch that the field stands under, and Name the rest of its path.
	Group, Name string
	Cells       []PeerCell
	Note        string // such as "1 ULP of a float32"
}

// Spread is how far the peers differ at one tick.
type Spread struct {
	Tick   int64
	Fields int
	// New names some of the NewCount fields that differ for the first time.
	New      []string
	NewCount int
}

// SetAside is a field that was left out of the verdict, and why.
type SetAside struct{ Name, Reason string }

// Trees reads the peers' states from their logs, which must still be open.
type Trees interface {
	// At returns the top of the trees at a tick, side by side.
	At(tick int64) []Node
	// Step returns the next tick that the peers hold, or the one before if by is negative.
	Step(tick int64, by int) (int64, bool)
	// NextDifference is Step for the ticks at which the peers differ.
	NextDifference(tick int64, by int) (int64, bool)
	// FirstDifference returns the first tick at which the peers differ at or below a node.
	FirstDifference(path []string) (int64, bool)
	// History returns a node's values at up to n ticks around one.
	History(path []string, tick int64, n int) []Moment
}

// Moment is a Node at one tick.
type Moment struct {
	PeerRow
	Differs bool
}

// Node is one place in all the peers' trees.
type Node struct {
	Path  []string // the names from the top down, ending with its own
	Cells []PeerCell
	// Differs means that the peers differ here or below, and not only by design.
	Differs, IsSetAside bool
	// Children is nil for a leaf.
	Children func() []Node
}
