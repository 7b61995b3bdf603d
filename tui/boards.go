package tui

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/tui/internal/history"
)

// lookAhead is how many messages a version of a board may be behind another.
const lookAhead = 64

// picture is one version of a board, or a terrain, as it stands at the cursor.
type picture struct {
	track *history.Pictures
	entry int // of the track
	row   history.Row
	// isAhead marks a first picture that the cursor has not reached.
	isAhead bool
	grid    dissect.Grid // unless it is terrain
}

type pictureName struct {
	protocol, name, viewer, source string
}

func (p *picture) name() pictureName {
	if p.track.IsTerrain {
		return pictureName{p.track.Flow.Protocol, "", p.row.Message.Dst().String(), p.track.Flow.Source}
	}
	return pictureName{p.track.Flow.Protocol, p.grid.Name, p.grid.Viewer, p.track.Flow.Source}
}

func (p *picture) isVersionOf(other *picture) bool {
	return !p.track.IsTerrain && !other.track.IsTerrain && p.track.Flow.Protocol == other.track.Flow.Protocol && p.grid.Name == other.grid.Name
}

// gridCache keeps the boards of the last frames, which cost much to build.
type gridCache struct {
	history *history.History
	grids   map[history.Pos][]dissect.Grid
}

func (s *scene) gridsOf(r *history.Row) []dissect.Grid {
	const mostKept = 2 * history.MaxPictures
	c := &s.gridCache
	if c.history != s.History || len(c.grids) > mostKept {
		*c = gridCache{s.History, map[history.Pos][]dissect.Grid{}}
	}
	if _, ok := c.grids[r.Pos]; !ok {
		c.grids[r.Pos] = r.Message.View.(dissect.GridView).Grids(&r.Message)
	}
	return c.grids[r.Pos]
}

// shifted returns the same board some messages earlier or later.
func (s *scene) shifted(p *picture, by int) (picture, bool) {
	other := picture{track: p.track, entry: p.entry + by}
	if other.entry < 0 || other.entry >= len(p.track.Frames) {
		return other, false
	}
	other.row = p.track.Row(other.entry)
	for _, other.grid = range s.gridsOf(&other.row) {
		if other.grid.Name == p.grid.Name && other.grid.Viewer == p.grid.Viewer {
			return other, true
		}
	}
	return other, false
}

// picturesAtCursor lists the boards, with the versions of each together, and
// then the terrains. Until there is any of its kind, it lists the first to come.
func (s *scene) picturesAtCursor() (pictures []picture) {
	// A player's own capture shows best what it saw, and has the fewest flows.
	sources := slices.Clone(s.History.Sources)
	slices.SortStableFunc(sources, func(a, b *history.Source) int { return len(a.Pictures) - len(b.Pictures) })
	at := map[pictureName]int{}
	add := func(p picture) {
		name := p.name()
		name.source = ""
		if i, ok := at[name]; !ok {
			at[name], pictures = len(pictures), append(pictures, p)
		} else if known := &pictures[i]; known.track.Source == p.track.Source && known.row.Frame < p.row.Frame && !p.isAhead {
			*known = p // the same players on a newer connection
		}
	}
	hasBegun := map[bool]bool{} // by whether it is terrain
	for _, source := range sources {
		for _, track := range source.Pictures {
			hasBegun[track.IsTerrain] = hasBegun[track.IsTerrain] || int(track.Frames[0]) < s.frameAfterCursor(source)
		}
	}
	for _, source := range sources {
		after := s.frameAfterCursor(source)
		for _, track := range source.Pictures {
			entries := track.Frames.Before(after)
			p := picture{track: track, entry: max(entries-1, 0), isAhead: entries == 0}
			if p.isAhead && hasBegun[track.IsTerrain] {
				continue
			}
			p.row = track.Row(p.entry)
			if track.IsTerrain {
				add(p)
				continue
			}
			for _, p.grid = range s.gridsOf(&p.row) {
				add(p)
			}
		}
	}
	slices.SortStableFunc(pictures, func(a, b picture) int {
		if a.track.IsTerrain != b.track.IsTerrain {
			return map[bool]int{false: -1, true: 1}[a.track.IsTerrain]
		}
		x, y := a.name(), b.name()
		return cmp.Or(cmp.Compare(x.protocol, y.protocol), cmp.Compare(x.name, y.name), cmp.Compare(x.viewer, y.viewer))
	})
	return pictures
}

// versionsAround returns the range of pictures that are versions of number i.
func versionsAround(pictures []picture, i int) (from, to int) {
	from, to = i, i+1
	for from > 0 && pictures[from-1].isVersionOf(&pictures[i]) {
		from--
	}
	for to < len(pictures) && pictures[to].isVersionOf(&pictures[i]) {
		to++
	}
	return from, to
}

// align brings the versions of a board to the same moment, so that an update
// which is still on its way to one viewer does not pass for a difference.
func (s *scene) align(versions []picture) {
	lead := slices.MaxFunc(versions, func(a, b picture) int {
		return cmp.Or(cmp.Compare(a.grid.Step, b.grid.Step), cmp.Compare(a.row.Time, b.row.Time))
	})
	for i := range versions {
		v := &versions[i]
		if lead.grid.Step == 0 {
			if next, ok := s.shifted(v, 1); ok && next.row.Time-lead.row.Time < lead.row.Time-v.row.Time {
				*v = next
			}
			continue
		}
		for by := 1; by <= lookAhead && v.grid.Step < lead.grid.Step; by++ {
			next, ok := s.shifted(v, by)
			if !ok || next.grid.Step > lead.grid.Step || next.grid.Step < v.grid.Step {
				break
			}
			if next.grid.Step == lead.grid.Step {
				*v = next
			}
		}
	}
}

// when says from which packet a picture is.
func (p *picture) when() string {
	frame := dissect.Printable(p.track.Flow.Pieces.Cite(p.row.Frame))
	if p.isAhead {
		return "coming in " + frame
	}
	return frame
}

// viewerOf names who sees a picture.
func (s *scene) viewerOf(p *picture) string {
	viewer := p.name().viewer
	if address, err := netip.ParseAddrPort(viewer); err == nil {
		return s.peer(address, p.row.Message.Src(), true)
	}
	return viewer
}
