package ticklog_test

import (
	"fmt"
	"strings"
	"testing"
)

// play is the log of a game of 100 ticks.
type play struct {
	rollsBack            bool // by 4 ticks, at every tenth
	oddInputs, oddStates int  // the tick from which they go wrong, if any
	onlyStates           bool
}

func (p play) String() string {
	var log strings.Builder
	log.WriteString("tick,input,state\n")
	write := func(tick int, isGuess bool) {
		input, state := "0x1", fmt.Sprintf("0x%x", 1000+tick)
		if isGuess || p.oddInputs > 0 && tick >= p.oddInputs {
			input = "0x2"
		}
		if isGuess || p.oddStates > 0 && tick >= p.oddStates {
			state += "f"
		}
		if p.onlyStates {
			input = ""
		}
		fmt.Fprintf(&log, "%d,%s,%s\n", tick, input, state)
	}
	for tick := range 100 {
		if p.rollsBack && tick%10 == 0 {
			for ahead := range 4 {
				write(tick+ahead, true)
			}
		}
		write(tick, false)
	}
	return log.String()
}

func TestPredictionsAtTheEnd(t *testing.T) {
	const doubt = "; a differs from b at tick %d, but is compared only before it: this log rolls back by up to 4 ticks, so its end may be a prediction that was never corrected"
	for name, c := range map[string]struct {
		game play
		want string
	}{
		"all corrected":               {play{rollsBack: true}, "agree 100+100"},
		"never corrected":             {play{rollsBack: true, oddInputs: 96, oddStates: 97}, "agree 96+96" + fmt.Sprintf(doubt, 96)},
		"checksums alone":             {play{rollsBack: true, oddStates: 98, onlyStates: true}, "agree 0+98" + fmt.Sprintf(doubt, 98)},
		"too old for a prediction":    {play{rollsBack: true, oddInputs: 95, oddStates: 95}, "altered 95"},
		"checksums of equal inputs":   {play{rollsBack: true, oddStates: 98}, "state 98"},
		"a desync before the guesses": {play{rollsBack: true, oddInputs: 98, oddStates: 50}, "state 50" + fmt.Sprintf(doubt, 98)},
		"a game that never predicts":  {play{oddInputs: 99, oddStates: 99}, "altered 99"},
	} {
		log, confirmed := c.game.String(), play{}.String()
		if got := compare(log, confirmed); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		if got, want := compare(confirmed, log), strings.Replace(c.want, "a differs from b", "b differs from a", 1); got != want {
			t.Errorf("%s, in the other order:\n got %s\nwant %s", name, got, want)
		}
	}
}
