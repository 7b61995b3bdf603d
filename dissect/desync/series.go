package desync

import (
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// series returns what each source shows of each player, for export.
func (c *cast) series() (all []Series) {
	type key struct {
		source string
		player *player
		kind   dissect.SampleKind
	}
	views := slices.DeleteFunc(slices.Clone(c.views), func(v *view) bool { return v.Kind == dissect.Setup })
	// Echoes go last, and what a relay passes on after what it was given.
	slices.SortStableFunc(views, func(a, b *view) int {
		return 2*(count(a.Kind == dissect.Echo)-count(b.Kind == dissect.Echo)) + count(a.Relayed) - count(b.Relayed)
	})
	for _, own := range byPlayer(views) {
		for _, group := range groupBy(own, func(v *view) key {
			if v.Kind == dissect.Echo {
				return key{v.source, v.player, dissect.Input}
			}
			return key{v.source, v.player, v.Kind}
		}) {
			if v := group[0]; v.Kind != dissect.Echo {
				all = append(all, Series{Source: v.source, Player: v.player.ID, Kind: v.Kind, Values: valuesOf(group)})
			}
		}
	}
	return all
}

func valuesOf(views []*view) func(yield func(Value) bool) {
	if views[0].Unnumbered { // each view counts for itself
		views = views[:1]
	}
	return func(yield func(Value) bool) {
		z := zip(loadAll(views)...)
		for z.next() {
			i, last := z.holders(0, len(views))
			t := z.tracks[i]
			if t.view.Kind == dissect.Echo || z.anyIs(pastCutOff) {
				continue
			}
			e := &z.used(i)[0]
			if len(z.copies[i]) > 1 && views[last].Kind == dissect.Echo {
				e, _, _ = closest(t, z.copies[i], z.tracks[last], z.copies[last])
			}
			v, notation := t.value(e), &t.view.Notation
			exported := Value{Frame: e.frame, Time: e.time, Text: v.essence(notation), Parts: func() []dissect.Part { return v.parts(notation) }}
			for k := range t.view.scale {
				if exported.Tick = z.tick*t.view.scale + k; !yield(exported) {
					return
				}
			}
		}
	}
}

// essence writes the value without its cosmetic parts, so that two exports
// differ only where the game does.
func (v value) essence(n *dissect.Notation) string {
	if n.Parts == nil {
		return v.format(n)
	}
	parts := v.parts(n)
	all := len(parts)
	if parts = slices.DeleteFunc(parts, func(p dissect.Part) bool { return p.Cosmetic }); len(parts) < all {
		return listParts(parts)
	}
	return v.format(n)
}
