package value

import (
	"slices"
	"strings"
)

// idNames are the members that may tell the items of a list apart, the best first.
var idNames = []string{"id", "uid", "guid", "uuid", "entityid", "netid", "entity", "handle", "key", "name"}

// Pairing is one item of several versions of a branch.
type Pairing struct {
	Step   Step
	Values []Value // one for each version; Missing where it lacks the item
}

// Pair sets the items of several versions of a branch side by side, in the
// order in which they first appear. Members pair up by name, and the items of
// lists by an ID where all have one, else by position. Of a folded branch with
// very many items, those that are equal at their place are left out.
func Pair(versions ...Value) []Pairing { return pair(unfoldAll(versions)) }

// pair takes the positions of the items, unless they are all there.
func pair(versions []Value, positions []int) []Pairing {
	id := IDName(versions...)
	var all []Pairing
	places := map[Step]int{}
	for side, version := range versions {
		for i, item := range version.Items {
			step := Step{Kind: ByPosition, Index: i}
			switch {
			case version.Kind == Map:
				step = Step{Name: item.Name}
			case id != "":
				step = Step{Kind: ByID, Name: id, ID: IDText(item.Get(id))}
			case positions != nil:
				step.Index = positions[i]
			}
			place, known := places[step]
			if known && all[place].Values[side].Exists() {
				// A repeated name. Its count is kept under a step that no item has.
				counter := Step{Name: step.Name, Index: -1 - side}
				places[counter]++
				step.Index = places[counter]
				place, known = places[step]
			}
			if !known {
				place = len(all)
				places[step] = place
				all = append(all, Pairing{step, make([]Value, len(versions))})
			}
			all[place].Values[side] = item
		}
	}
	return all
}

// IDName returns the name of the member that tells the items of each of these
// lists apart, or "".
func IDName(lists ...Value) string {
	first := slices.IndexFunc(lists, func(v Value) bool { return v.Kind == List && len(v.Items) > 0 })
	if first < 0 || lists[first].Items[0].Kind != Map {
		return ""
	}
	best, bestRank := "", len(idNames)+1
	for i, member := range lists[first].Items[0].Unfold().Items {
		plain := strings.ToLower(strings.ReplaceAll(member.Name, "_", ""))
		rank := slices.Index(idNames, plain)
		if rank < 0 && i == 0 && EndsInID(member.Name) {
			rank = len(idNames)
		}
		if rank >= 0 && rank < bestRank && tellsApart(member.Name, lists) {
			best, bestRank = member.Name, rank
		}
	}
	return best
}

// IDText returns the one spelling of an ID, which some writers turn into a float.
func IDText(id Value) string {
	if whole, ok := strings.CutSuffix(id.Text, ".0"); ok && IsNumber(whole) && !strings.Contains(whole, ".") {
		return whole
	}
	return id.Text
}

// EndsInID reports whether a name is like unit_id or unitId.
func EndsInID(name string) bool {
	return strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "ID")
}

func tellsApart(name string, lists []Value) bool {
	seen := map[string]bool{}
	for _, list := range lists {
		clear(seen)
		for _, item := range list.Items {
			id := item.Get(name)
			if id.Kind != Number && id.Kind != String || seen[IDText(id)] {
				return false
			}
			seen[IDText(id)] = true
		}
	}
	return true
}
