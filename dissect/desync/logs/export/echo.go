package export

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/read"
)

// nearbyInputs on each side of a skipped one must be whole in both captures, since drops come in bursts.
const nearbyInputs = 3

// Skipped is an input that one capture has with no echo, and another lacks.
type Skipped struct {
	Tick          int64
	Player, Value string
	Sent          Place
	Lacking       string // the other source
	// IsProven is false if the captures drop packets, which could explain it.
	IsProven bool
}

type echoedInput struct {
	tick  int64
	echo  desync.Echo
	row   int
	value string // if it has no echo
}

// echoLog is the inputs of one export, by player.
type echoLog struct {
	name   string
	inputs map[string][]echoedInput
}

func readEchoes(m *read.Match, peer int) *echoLog {
	r := m.Peers[peer]
	l := &echoLog{name: r.Log.Name, inputs: map[string][]echoedInput{}}
	for tick, ok := r.First(), r.Log.HasEchoes; ok; tick, ok = r.Step(tick, 1) {
		for _, record := range m.Records(peer, tick) {
			own := echoedInput{tick: tick, echo: desync.Echo(noteOf(&record, "echo")), row: record.Row}
			if own.echo == desync.Unechoed && len(record.Inputs) > 0 {
				own.value = record.Inputs[0].String()
			}
			if own.echo != "" {
				player := m.PlayerName(record.Player)
				l.inputs[player] = append(l.inputs[player], own)
			}
		}
	}
	return l
}

func echoAt(inputs []echoedInput, tick int64) (echo desync.Echo, isWithin bool) {
	i, isThere := slices.BinarySearchFunc(inputs, tick, func(own echoedInput, tick int64) int { return cmp.Compare(own.tick, tick) })
	if isThere {
		echo = inputs[i].echo
	}
	return echo, i > 0 && i < len(inputs)-1
}

// findSkipped returns the first skipped input of each player between each two exports.
func findSkipped(logs []*echoLog) (all []Skipped) {
	for _, sender := range logs {
		for _, receiver := range logs {
			for _, player := range slices.Sorted(maps.Keys(sender.inputs)) {
				sent := sender.inputs[player]
				isSkipped := func(own echoedInput) bool {
					echo, isWithin := echoAt(receiver.inputs[player], own.tick)
					return own.echo == desync.Unechoed && echo == "" && isWithin
				}
				// The echo of the first may have passed before the capture began, and that of the last after its end.
				if i := 1 + slices.IndexFunc(sent[1:], isSkipped); i > 0 && i < len(sent)-1 {
					near := slices.DeleteFunc(slices.Clone(sent[max(0, i-nearbyInputs):min(len(sent), i+nearbyInputs+1)]), isSkipped)
					isProven := !showsDrops(sender, receiver) && !showsDrops(receiver, sender) && !slices.ContainsFunc(near, func(own echoedInput) bool { return own.echo != desync.Echoed })
					all = append(all, Skipped{sent[i].tick, player, sent[i].value, Place{sender.name, sent[i].row}, receiver.name, isProven})
				}
			}
		}
	}
	return all
}

// showsDrops reports whether an echo in one export proves that a capture has dropped packets.
func showsDrops(own, other *echoLog) bool {
	for player, inputs := range own.inputs {
		for i, input := range inputs {
			echo, isWithin := echoAt(other.inputs[player], input.tick)
			if input.echo == desync.EchoOnly && i > 0 || input.echo == desync.Echoed && isWithin && echo != desync.Echoed {
				return true
			}
		}
	}
	return false
}
