package lockstep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/internal/prototest"
	"github.com/tickshark/tickshark/dissect/lockstep"
)

// spoiltMatch is a ping-pong match in which host 0's words are altered on the way.
type spoiltMatch struct {
	rounds, from int  // from is the first round that is altered
	stalls       bool // host 0 then repeats that word
	resolution   time.Duration
}

const firstSignum = 5000

func (m spoiltMatch) captures() []prototest.Capture {
	const delay = 300 * time.Microsecond
	both := []prototest.Capture{{Name: "a"}, {Name: "b"}}
	var now time.Duration
	send := func(from int, sent, came lockstep.Status) {
		payload, _ := sent.AppendBinary(nil)
		both[from].UDP(now, hosts[from], hosts[1-from], payload)
		payload, _ = came.AppendBinary(nil)
		both[1-from].UDP(now+delay, hosts[from], hosts[1-from], payload)
		now += 2 * delay
	}
	var offer, answer lockstep.Status
	for round := range m.rounds {
		isNew := !m.stalls || round <= m.from
		if isNew {
			offer = lockstep.Status{Word: uint16(round % 16), Signum: uint32(firstSignum + round), Echo: answer.Word, EchoSignum: answer.Signum}
		}
		came := offer
		if round >= m.from {
			came.Word ^= 0x0404
		}
		if isNew {
			answer = lockstep.Status{Word: 1, Signum: uint32(9000 + round), Echo: came.Word, EchoSignum: came.Signum}
		}
		send(0, offer, came)
		send(1, answer, answer)
	}
	for _, c := range both {
		for i := range c.Packets {
			c.Packets[i].Time -= c.Packets[i].Time % capture.Time(max(m.resolution, 1))
		}
	}
	both[1] = both[1].Shift(time.Hour)
	return both
}

func TestAlteredWordsAreTracedFromSenderToReceiver(t *testing.T) {
	for name, m := range map[string]spoiltMatch{
		"every word":             {rounds: 40},
		"a match of three words": {rounds: 3, from: 1},
		"a stall from the start": {rounds: 40, stalls: true},
		"millisecond timestamps": {rounds: 40, from: 30, resolution: time.Millisecond},
		"all in one timestamp":   {rounds: 40, from: 30, resolution: time.Second},
	} {
		captures := m.captures()
		for range 2 {
			result := prototest.Diff(t, analyze.Options{}, captures...)
			if len(result.Matches) != 1 || result.Verdict != desync.Desync {
				t.Fatalf("%s: %d matches: %s", name, len(result.Matches), result.Summary)
			}
			d := result.Matches[0].Differences[0]
			got := fmt.Sprint(d.Cause, " ", d.Tick, " ", d.Views[0].Source, " ", d.Views[1].Source)
			if want := fmt.Sprint("altered ", firstSignum+m.from, " a b"); got != want {
				t.Errorf("%s: %s, want %s", name, got, want)
			}
			slices.Reverse(captures)
		}
	}
}

func TestAWrongEchoIsDecidedWhenTheCaptureEnds(t *testing.T) {
	found := prototest.Run(t, analyze.Options{}, spoiltMatch{rounds: 40, from: 30, stalls: true}.captures()[0])
	if found.Result.Verdict != desync.Desync || found.Codes()["lockstep.desync"] != 1 {
		t.Errorf("%s Alerts: %v", found.Result.Summary, found.Codes())
	}
}
