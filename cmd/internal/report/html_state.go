package report

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/desync"
)

// What a page shows at most of the peers' states.
const (
	maxNodesInPage      = 3000
	maxEqualNodesInPage = 1500
	maxPeersInPage      = 8
	// shortestFold is how many equal nodes in a row go behind one line.
	shortestFold = 4
)

//go:embed html_state.tmpl
var stateSource string

// htmlState is the peers' trees at the first difference.
type htmlState struct {
	*desync.GameState
	Columns []string
	Nodes   []htmlNode
	IsCut   bool

	peers        []int
	nodes, equal int // how many are on the page
}

// htmlNode is a line of the tree, or a fold of equal lines if it has no Name.
type htmlNode struct {
	Name, Class string
	Cells       []desync.PeerCell
	Children    []htmlNode
	Folded      int
	Depth       int
}

func newHTMLState(m *desync.Match) *htmlState {
	if m.State == nil || len(m.State.Fields) == 0 {
		return nil
	}
	s := &htmlState{GameState: m.State}
	columns := peerColumnsOf(m.State)
	for _, c := range columns[:min(len(columns), maxPeersInPage)] {
		s.peers, s.Columns = append(s.peers, c.peer), append(s.Columns, strings.Join(c.names, ", "))
	}
	s.Nodes = s.convert(m.State.Trees.At(m.State.Tick), 0)
	return s
}

// convert opens the branches that differ, and folds runs of equal nodes.
func (s *htmlState) convert(nodes []desync.Node, depth int) (all []htmlNode) {
	for len(nodes) > 0 {
		equal := slices.IndexFunc(nodes, func(n desync.Node) bool { return n.Differs })
		if equal < 0 {
			equal = len(nodes)
		}
		if equal >= shortestFold {
			fold := htmlNode{Folded: equal, Depth: depth}
			for _, n := range nodes[:min(equal, max(0, maxEqualNodesInPage-s.equal), maxEqualNodesInPage/20)] {
				fold.Children = append(fold.Children, s.node(n, depth))
			}
			all, nodes = append(all, fold), nodes[equal:]
			continue
		}
		if s.nodes-s.equal >= maxNodesInPage {
			s.IsCut = true
			break
		}
		all, nodes = append(all, s.node(nodes[0], depth)), nodes[1:]
	}
	return all
}

func (s *htmlState) node(n desync.Node, depth int) htmlNode {
	own := htmlNode{Name: n.Path[len(n.Path)-1], Depth: depth, Cells: mapped(s.peers, func(peer int) desync.PeerCell { return n.Cells[peer] })}
	s.nodes++
	switch {
	case n.Differs && n.Children != nil:
		own.Children = s.convert(n.Children(), depth+1)
		own.Class = "holds"
		if !slices.ContainsFunc(own.Children, func(child htmlNode) bool { return child.Class == "differs" || child.Class == "holds" }) {
			own.Class = "differs"
		} else {
			own.Cells = nil
		}
	case n.Differs:
		own.Class = "differs"
	case n.IsSetAside:
		own.Class = "harmless"
	}
	if !n.Differs {
		s.equal++
	}
	return own
}
