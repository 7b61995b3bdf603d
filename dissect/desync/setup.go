package desync

import (
	"fmt"
	"slices"

	"github.com/tickshark/tickshark/dissect"
)

// setupOf is what one peer says that it began with.
type setupOf struct {
	track *track
	label string
}

// compareSetup finds the values that two peers began with and do not share.
func (c *cast) compareSetup() (differences []Difference, warnings []string) {
	type holder struct {
		player  *player
		relayed bool
	}
	for _, views := range groupBy(c.viewsOf(dissect.Setup, false), func(v *view) string { return v.Name }) {
		var peers []setupOf
		for _, own := range groupBy(views, func(v *view) holder { return holder{v.player, v.Relayed} }) {
			peer := setupOf{own[0].load(), own[0].player.label}
			if own[0].Player == "" {
				peer.label = own[0].from.label()
			}
			if len(peer.track.entries) > 0 {
				peers = append(peers, peer)
			}
		}
		slices.SortStableFunc(peers, func(a, b setupOf) int {
			if order := count(a.track.view.Relayed) - count(b.track.view.Relayed); order != 0 {
				return order
			}
			return compareIDs(a.track.view.player.ID, b.track.view.player.ID)
		})
		d, differs := firstSetupDifference(peers)
		switch {
		case !differs:
		case views[0].Weight == dissect.Advisory:
			warnings = append(warnings, d.Summary)
		case views[0].Weight == dissect.Likely:
			d.Summary = fmt.Sprintf("Desync in the setup: %s; that is the likely cause of any difference in play.", d.Summary)
			differences = append(differences, d)
		default:
			d.Summary = fmt.Sprintf("Desync before the first tick: %s.", d.Summary)
			differences = append(differences, d)
		}
	}
	return differences, warnings
}

// firstSetupDifference leaves only a clause in the Summary. A peer that has
// stated several values agrees with any of them.
func firstSetupDifference(peers []setupOf) (d Difference, found bool) {
	eachPair(len(peers), func(i, j int) {
		a, b := peers[i].track, peers[j].track
		ea, eb, status := closest(a, a.entries, b, b.entries)
		if found || status != Differs {
			return
		}
		left, right := a.cell(ea, Reported), b.cell(eb, Reported)
		name := dissect.Printable(a.view.Name)
		d = Difference{Cause: Setup, Count: 1, Player: b.view.player.ID, Views: []View{left.show(), right.show()}, Lane: -1}
		d.Changes = []Change{{Name: name, From: d.Views[0].Value, To: d.Views[1].Value}}
		d.Summary = fmt.Sprintf("the %s is %s for %s and %s for %s", name, d.Views[0].Value, peers[i].label, d.Views[1].Value, peers[j].label)
		found = true
	})
	return d, found
}
