package tui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/tui/internal/history"
)

const (
	seekStep           = 5 * time.Second
	playStep           = 50 * time.Millisecond
	minSpeed, maxSpeed = 1.0 / 64, 1024
)

// cursor is the moment that every view shows. It hangs on a row, so that it
// stays there when the captures' clocks are aligned.
type cursor struct {
	history.Pos
	lead time.Duration // from the row to the moment
	// jumps counts the times that the user has put it on a row.
	jumps int
}

type playMode int

const (
	paused playMode = iota
	playing
	following // the newest packet of a stream
)

type player struct {
	mode      playMode
	speed     float64
	isTicking bool
}

// now returns the cursor's time on the shared clock.
func (s *scene) now() capture.Time {
	if s.hasPackets {
		if t, ok := s.History.Sources[s.cursor.Source].TimeOf(s.cursor.Frame); ok {
			return t.Add(s.cursor.lead)
		}
	}
	return s.extent.First
}

// frameAfterCursor returns the first frame of a capture that lies in the future.
func (s *scene) frameAfterCursor(source *history.Source) int {
	if source.Pos(0).Source == s.cursor.Source && s.cursor.lead == 0 {
		return s.cursor.Frame + 1
	}
	return source.FrameFrom(s.now() + 1)
}

// jump puts the cursor on a row and stops it there.
func (s *scene) jump(to history.Pos) {
	s.cursor, s.player.mode = cursor{Pos: to, jumps: s.cursor.jumps + 1}, paused
	if s.filter != nil {
		s.filter.wantsCursor = false
	}
}

// jumpToFrame explains itself if the frame is not held.
func (s *scene) jumpToFrame(source string, frame int) bool {
	held := s.History.Source(source)
	if held == nil || frame == 0 {
		return false
	}
	if _, ok := held.TimeOf(frame); !ok {
		s.complain("F" + s.cite(source, frame)[1:] + " has been let go to stay within memory.")
		return false
	}
	s.jump(held.Pos(frame))
	return true
}

// seek moves the cursor to a time, on the last row up to it.
func (s *scene) seek(t capture.Time) {
	if !s.hasPackets {
		return
	}
	t = min(max(t, s.extent.First), s.extent.Last)
	at, ok := s.History.Seek(t, history.Backward)
	if !ok { // the filter has let nothing through so far
		for _, source := range s.History.Sources {
			frame := source.FrameFrom(t+1) - 1
			if _, isHeld := source.TimeOf(frame); isHeld {
				at = source.Pos(frame)
			}
		}
	}
	rowTime, _ := s.History.Sources[at.Source].TimeOf(at.Frame)
	s.cursor.Pos, s.cursor.lead = at, t.Sub(rowTime)
}

// scrub is seek at the user's wish, which ends following.
func (s *scene) scrub(t capture.Time) {
	s.seek(t)
	if s.player.mode == following {
		s.player.mode = paused
	}
}

// step moves over n rows, or as many as there are.
func (s *scene) step(d history.Direction, n int) {
	at := s.cursor.Pos
	for range n {
		next, ok := s.History.Step(at, d)
		if !ok {
			break
		}
		at = next
	}
	s.jump(at)
}

// settleCursor keeps the cursor on something that is held, and keeps it playing.
func (s *scene) settleCursor() {
	if !s.hasPackets || s.IsReplaying {
		return
	}
	if _, ok := s.History.Sources[s.cursor.Source].TimeOf(s.cursor.Frame); !ok {
		if first, ok := s.History.Seek(s.extent.First, history.Forward); ok {
			s.cursor.Pos, s.cursor.lead = first, 0
		} else {
			s.seek(s.extent.First)
		}
	}
	if s.player.mode == following {
		s.seek(s.extent.Last)
		if s.IsDone {
			s.player.mode = paused
		}
	}
	if s.player.mode == playing && !s.player.isTicking {
		s.player.isTicking = true
		began := time.Now()
		s.later(func() func() {
			time.Sleep(playStep)
			return func() { s.play(time.Since(began)) }
		})
	}
}

func (s *scene) play(elapsed time.Duration) {
	s.player.isTicking = false
	if s.player.mode != playing || s.IsReplaying {
		return
	}
	t := s.now().Add(time.Duration(min(float64(elapsed)*s.player.speed, float64(s.extent.Last-s.now()))))
	s.seek(t)
	switch {
	case t < s.extent.Last:
	case s.IsDone:
		s.player.mode = paused
	case s.config.IsStream && s.config.Speed == 0:
		s.player.mode = following
	}
}

// moveInTime does what the keys of time do where no pane has a better idea.
func (s *scene) moveInTime(a action) bool {
	isRunning := s.config.IsStream && !s.IsDone
	switch a {
	case togglePlay:
		s.togglePlay(isRunning)
	case stepForward:
		s.step(history.Forward, 1)
	case stepBack:
		s.step(history.Backward, 1)
	case seekForward:
		s.scrub(s.now().Add(seekStep))
	case seekBack:
		s.scrub(s.now().Add(-seekStep))
	case faster:
		s.player.speed = min(s.player.speed*2, maxSpeed)
	case slower:
		s.player.speed = max(s.player.speed/2, minSpeed)
	case toStart:
		if first, ok := s.History.Seek(s.extent.First, history.Forward); ok {
			s.jump(first)
		}
	case toEnd:
		if last, ok := s.History.Seek(s.extent.Last, history.Backward); ok {
			s.jump(last)
		}
		if isRunning {
			s.player.mode = following
		}
	case nextMark:
		s.jumpToMark(history.Forward)
	case previousMark:
		s.jumpToMark(history.Backward)
	default:
		return false
	}
	return true
}

func (s *scene) togglePlay(isRunning bool) {
	switch {
	case s.player.mode != paused:
		s.player.mode = paused
	case isRunning && s.config.Speed == 0:
		s.player.mode = following
	default:
		s.player.mode = playing
		if s.now() >= s.extent.Last {
			s.seek(s.extent.First)
		}
	}
}

func (s *scene) goToPrompt() *prompt {
	return newPrompt("Go to", "", "A frame (212), a tick (tick 412 or t412), or a time (3.5s, 1m20s)", s.goTo)
}

func (s *scene) goTo(text string) error {
	text = strings.ToLower(strings.NewReplacer(" ", "", ",", "", "_", "").Replace(text))
	word := text[:strings.IndexAny(text+"0", "-.0123456789")]
	number, err := strconv.ParseInt(text[len(word):], 10, 64)
	switch {
	case text == "":
		return nil
	case err == nil && slices.Contains([]string{"t", "tic", "tick"}, word):
		return s.goToTick(number)
	case !s.hasPackets:
		return errors.New("there are no packets")
	case err == nil && slices.Contains([]string{"", "#", "f", "frame"}, word):
		return s.goToFrame(int(number))
	}
	since, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("want a frame (212), a tick (tick 412) or a time with its unit (3.5s)")
	}
	s.seek(s.extent.Origin.Add(since))
	s.player.mode = paused
	return nil
}

// goToFrame counts in the file that the cursor is in.
func (s *scene) goToFrame(number int) error {
	source := s.History.Sources[s.cursor.Source]
	file, here := s.inFile(source.Name, s.cursor.Frame)
	before := s.cursor.Frame - here
	first, last := max(source.FrameFrom(s.extent.First), before+1), source.FrameFrom(s.extent.Last+1)-1
	for _, piece := range s.piecesOf(source.Name) {
		if piece.Before > before {
			last = min(last, piece.Before)
		}
	}
	holder, _ := s.inFile(source.Name, before+number)
	if _, ok := source.TimeOf(before + number); !ok || holder != file {
		return fmt.Errorf("%s holds frames %d to %d", file, first-before, last-before)
	}
	s.jump(source.Pos(before + number))
	return nil
}

// goToTick looks first in the capture that the cursor is in.
func (s *scene) goToTick(wanted int64) error {
	if s.view == diffView || s.view == stateView {
		s.wantedTick = &wanted
		return nil
	}
	sources := s.History.Sources
	for i := range sources {
		if at, tick, ok := sources[(s.cursor.Source+i)%len(sources)].FindTick(wanted); ok {
			s.jump(at)
			if tick != wanted {
				s.tell(fmt.Sprintf("No message ends at tick %d. This is the next, at tick %d.", wanted, tick))
			}
			return nil
		}
	}
	return fmt.Errorf("no message reaches tick %d", wanted)
}
