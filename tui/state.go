package tui

import (
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync"
)

// statePane shows the peers' trees side by side at one tick, with the branches
// that are equal folded.
type statePane struct {
	*scene
	list
	result *desync.Result
	states []*desync.Match // those that logs take part in
	chosen int

	tick      int64
	roots     []*stateNode
	lines     []stateLine
	isLoading bool
	// isOpen holds the branches that the user has opened or closed, by path.
	isOpen     map[string]bool
	isUnfolded bool
	// kept is the path to select again at another tick.
	kept []string

	plot statePlot
}

// stateNode is a node whose children are read once.
type stateNode struct {
	desync.Node
	children []*stateNode
}

// stateLine is a node, or a fold of equal ones that begins with it.
type stateLine struct {
	*stateNode
	depth, folded int
}

// shortestFold is how many equal nodes in a row go behind one line.
const shortestFold = 4

func pathKey(path []string) string { return strings.Join(path, "\n") }

func (l stateLine) key() string {
	if l.folded > 0 {
		return pathKey(l.Path) + "\n\n"
	}
	return pathKey(l.Path)
}

func wrapNodes(nodes []desync.Node) []*stateNode {
	wrapped := make([]*stateNode, len(nodes))
	for i, n := range nodes {
		wrapped[i] = &stateNode{Node: n}
	}
	return wrapped
}

func (n *stateNode) items() []*stateNode {
	if n.children == nil && n.Children != nil {
		n.children = wrapNodes(n.Children())
	}
	return n.children
}

func (p *statePane) state() *desync.GameState { return p.states[p.chosen].State }

func (p *statePane) hints() []hint {
	switch {
	case len(p.states) == 0:
		return nil
	case p.state().NoTicks:
		return []hint{hintFor("difference", nextMark, previousMark), hintFor("branch", left, right), hintFor("equal ones", toggleFolds)}
	}
	return []hint{hintFor("difference", nextMark, previousMark), hintFor("first", firstDifference), hintFor("tick", stepBack, stepForward), hintFor("branch", left, right), hintFor("go to", askGoTo)}
}

// takeResult starts at the first difference.
func (p *statePane) takeResult() {
	if p.result == p.Result {
		return
	}
	var old *desync.GameState
	if len(p.states) > 0 {
		old = p.state()
	}
	p.result, p.states, p.chosen = p.Result, statesOf(p.Result), 0
	if i := slices.IndexFunc(p.states, func(m *desync.Match) bool { return m.State == old }); i >= 0 {
		p.chosen = i
	} else if len(p.states) > 0 {
		p.choose(0)
	}
}

func statesOf(result *desync.Result) (matches []*desync.Match) {
	for i := 0; result != nil && i < len(result.Matches); i++ {
		if result.Matches[i].State != nil {
			matches = append(matches, &result.Matches[i])
		}
	}
	return matches
}

func (p *statePane) choose(match int) {
	p.chosen, p.isOpen, p.kept, p.lines = match, map[string]bool{}, nil, nil
	tick := p.state().Tick
	p.seek(func(desync.Trees) (int64, bool) { return tick, true }, "", 1)
}

// seek finds a tick and reads its trees in the background. It then selects the
// first difference, or the last if toward is negative, or with 0 the same path.
func (p *statePane) seek(find func(desync.Trees) (int64, bool), failure string, toward int) {
	state := p.state()
	p.isLoading = true
	p.later(func() func() {
		tick, ok := find(state.Trees)
		var roots []*stateNode
		if ok {
			roots = wrapNodes(state.Trees.At(tick))
			readDifferences(roots)
		}
		return func() {
			if len(p.states) == 0 || p.state() != state {
				return
			}
			p.isLoading = false
			if !ok {
				p.tell(failure)
				return
			}
			p.tick, p.roots = tick, roots
			p.layOut()
			p.selectAfterSeek(toward)
		}
	})
}

func readDifferences(nodes []*stateNode) {
	for _, n := range nodes {
		if n.Differs {
			readDifferences(n.items())
		}
	}
}

func (p *statePane) selectAfterSeek(toward int) {
	if toward == 0 {
		p.selected = max(0, slices.IndexFunc(p.lines, func(l stateLine) bool { return l.folded == 0 && slices.Equal(l.Path, p.kept) }))
		return
	}
	p.selected = -1
	if toward < 0 {
		p.selected = len(p.lines)
	}
	if p.stepToDifference(toward) && toward > 0 && p.tick == p.state().Tick && len(p.state().Fields) > 0 {
		lead := p.state().Fields[0]
		if i := slices.IndexFunc(p.lines, func(l stateLine) bool {
			return p.isDifference(l) && strings.HasSuffix(lead.Name, l.Path[len(l.Path)-1]) && slices.Equal(l.Cells, lead.Cells)
		}); i >= 0 {
			p.selected = i
		}
	}
	p.selected = clamp(p.selected, 0, len(p.lines)-1)
	p.keep()
}

// keep notes the selected path.
func (p *statePane) keep() {
	if p.selected < len(p.lines) && p.lines[p.selected].folded == 0 {
		p.kept = p.lines[p.selected].Path
	}
}

func (p *statePane) isOnKeptPath(n *stateNode) bool {
	return len(n.Path) <= len(p.kept) && slices.Equal(n.Path, p.kept[:len(n.Path)])
}

func (p *statePane) opens(n *stateNode) bool {
	if isOpen, isChosen := p.isOpen[pathKey(n.Path)]; isChosen {
		return isOpen && n.Children != nil
	}
	if n.Children != nil && p.isOnKeptPath(n) && len(n.Path) < len(p.kept) {
		return true
	}
	return n.Differs && slices.ContainsFunc(n.items(), func(child *stateNode) bool { return child.Differs })
}

func (p *statePane) layOut() {
	p.lines = p.lines[:0]
	p.addLines(p.roots, 0)
}

func (p *statePane) addLines(nodes []*stateNode, depth int) {
	foldsEqual := !p.isUnfolded && slices.ContainsFunc(nodes, func(n *stateNode) bool { return n.Differs })
	for i := 0; i < len(nodes); {
		equal := 0
		for foldsEqual && i+equal < len(nodes) && !nodes[i+equal].Differs && !p.isOnKeptPath(nodes[i+equal]) {
			equal++
		}
		if fold := (stateLine{nodes[i], depth, equal}); equal >= shortestFold && !p.isOpen[fold.key()] {
			p.lines, i = append(p.lines, fold), i+equal
			continue
		}
		for end := i + max(equal, 1); i < end; i++ {
			p.lines = append(p.lines, stateLine{nodes[i], depth, 0})
			if p.opens(nodes[i]) {
				p.addLines(nodes[i].items(), depth+1)
			}
		}
	}
}

// isDifference reports whether a line shows one, rather than leading to one.
func (p *statePane) isDifference(l stateLine) bool {
	return l.folded == 0 && l.Differs && !p.opens(l.stateNode)
}

func (p *statePane) stepToDifference(by int) bool {
	for i := p.selected + by; i >= 0 && i < len(p.lines); i += by {
		if p.isDifference(p.lines[i]) {
			p.selected = i
			return true
		}
	}
	return false
}

func (p *statePane) act(a action) bool {
	p.takeResult()
	if len(p.states) == 0 {
		return false
	}
	if p.move(a) {
		p.keep()
		return true
	}
	by, isTimed := map[action]int{nextMark: 1, previousMark: -1, stepForward: 1, stepBack: -1, seekForward: 60, seekBack: -60, nextItem: 1, previousItem: -1}[a]
	switch {
	case p.isLoading && (isTimed || a == firstDifference):
	case a == nextItem || a == previousItem:
		p.choose((p.chosen + by + len(p.states)) % len(p.states))
	case isTimed:
		p.moveInTicks(by, a == nextMark || a == previousMark)
	case a == toggleFolds:
		p.isUnfolded = !p.isUnfolded
		p.layOut()
		p.selectAfterSeek(0)
	case len(p.lines) == 0:
		return false
	case a == firstDifference:
		path := p.lines[p.selected].Path
		p.seek(func(trees desync.Trees) (int64, bool) { return trees.FirstDifference(path) }, "This never differs.", 0)
	case a == left || a == right || a == open:
		p.toggle(a)
	default:
		return false
	}
	return true
}

func (p *statePane) moveInTicks(by int, toDifference bool) {
	tick := p.tick
	switch {
	case toDifference && p.stepToDifference(by):
		p.keep()
	case toDifference:
		p.seek(func(trees desync.Trees) (int64, bool) { return trees.NextDifference(tick, by) }, "No more differences that way.", by)
	default:
		p.seek(func(trees desync.Trees) (_ int64, hasMoved bool) {
			for range max(by, -by) {
				if next, ok := trees.Step(tick, by); ok {
					tick, hasMoved = next, true
				}
			}
			return tick, hasMoved
		}, "No more ticks that way.", 0)
	}
}

// toggle opens or closes the selected line. Left on one that is closed goes to its branch.
func (p *statePane) toggle(a action) {
	line := p.lines[p.selected]
	isOpen := line.folded == 0 && p.opens(line.stateNode)
	if a == left && !isOpen {
		for line.depth > 0 && p.lines[p.selected].depth >= line.depth {
			p.selected--
		}
	} else {
		p.isOpen[line.key()] = a == right || !isOpen
		p.layOut()
	}
	p.keep()
}

// goToWantedTick shows the tick that the user has typed, or else the nearest.
func (p *statePane) goToWantedTick() {
	if p.wantedTick == nil {
		return
	}
	wanted := *p.wantedTick
	p.wantedTick = nil
	p.seek(func(trees desync.Trees) (int64, bool) {
		if tick, ok := trees.Step(wanted-1, 1); ok {
			return tick, true
		}
		return trees.Step(wanted, -1)
	}, "The logs hold no tick.", 0)
}
