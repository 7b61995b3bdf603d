package follow

import (
	"bytes"
	"slices"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/live"
	"github.com/tickshark/tickshark/dissect/desync"
	"github.com/tickshark/tickshark/dissect/desync/logs/run"
	"github.com/tickshark/tickshark/dissect/ticklog"
)

const (
	// A log's stride is longer than a capture's, since each comparison begins by
	// studying its fields. It ends sooner if its ticks are large.
	logStrideTicks = 8192
	logStrideBytes = 4 << 20
	// mostReservedBytes of a log are kept while a difference in it may yet be undone.
	mostReservedBytes = 64 << 20
	// deepestRollback tells a rollback from the start of another match.
	deepestRollback = 256
	// matchSpan keeps a later match's positions above an earlier one's.
	matchSpan = 1 << 40
)

// logWindow is the start of a log, with its header and setup, and its latest ticks.
type logWindow struct {
	isNumbered bool   // its records have no tick but their place
	text       []byte // only appended to, since results refer to it
	hasEnded   bool
	hasNews    bool

	first, kept mark // the first tick, and the first one that text holds
	lastTick    mark // where the latest tick begins
	end         int64
	// records counts those of the latest tick, and usual those of each before; -1 if that varies.
	records, usual int

	tick     int64         // the latest
	highest  map[int]int64 // by lane, in this match
	matches  int64
	rollback int64 // the deepest so far
}

// add returns how many ticks began in the batch.
func (w *logWindow) add(b *live.Batch) (ticks int) {
	w.text, w.hasNews = append(w.text, b.Text...), true
	w.isNumbered = w.isNumbered || b.IsNumbered
	for _, h := range b.Heads {
		if h.Tick == ticklog.SetupTick {
			continue
		}
		if w.first.frame == 0 || h.Tick != w.tick {
			w.beginTick(&h)
			ticks++
		}
		w.records, w.end = w.records+1, h.End
	}
	return ticks
}

func (w *logWindow) beginTick(h *ticklog.Head) {
	if w.usual == 0 {
		w.usual = w.records
	} else if w.usual != w.records {
		w.usual = -1
	}
	highest, isKnown := w.highest[h.Lane]
	switch back := highest - h.Tick + 1; {
	case w.highest == nil:
		w.highest = map[int]int64{}
	case !isKnown || back <= 0:
	case back > deepestRollback:
		clear(w.highest)
		w.matches, isKnown = w.matches+1, false
	case h.Tick > w.first.position || back <= run.DeepestPrediction: // else it has started over
		w.rollback = max(w.rollback, back)
	}
	if !isKnown || h.Tick > highest {
		w.highest[h.Lane] = h.Tick
	}
	w.tick, w.records = h.Tick, 0
	w.lastTick = mark{frame: h.Row, position: w.matches*matchSpan + h.Tick, offset: h.Offset}
	if w.first.frame == 0 {
		w.first, w.kept = w.lastTick, w.lastTick
	}
}

// whole returns the text without a last tick that may have more records to come.
func (w *logWindow) whole() []byte {
	end := w.lastTick.offset
	switch {
	case w.hasEnded:
		return w.text
	case w.records == w.usual:
		end = w.end
	}
	return w.text[:w.index(end)]
}

func (w *logWindow) index(offset int64) int64 { return offset - (w.kept.offset - w.first.offset) }

// forget drops the ticks before a mark, unless that would renumber the rest.
func (w *logWindow) forget(before mark) {
	if before.frame > w.kept.frame && !w.isNumbered {
		w.text, w.kept, w.hasNews = slices.Concat(w.text[:w.first.offset], w.text[w.index(before.offset):]), before, true
	}
}

// compareLogs gives the analysis the logs' windows as they stand.
func (f *Follower) compareLogs(isFinal bool) error {
	if !slices.ContainsFunc(f.sources, func(s *source) bool { return s.log != nil && (s.log.hasNews || s.hasEnded || isFinal) }) {
		return nil
	}
	j := f.job.Fresh(f.job.Warn)
	for _, s := range f.sources {
		if s.log == nil {
			continue
		}
		text := s.log.whole()
		s.log.hasNews = false
		if int64(len(text)) <= s.log.first.offset || s.log.first.frame == 0 {
			continue
		}
		log, err := ticklog.Open(s.Name, bytes.NewReader(text), int64(len(text)), &j.LogOptions)
		if err != nil {
			return err
		}
		j.Logs = append(j.Logs, log)
	}
	return j.ReadLogs(f.analysis)
}

// inRows numbers the rows of the logs as in their files.
func (f *Follower) inRows(result *desync.Result) *desync.Result {
	shifts := map[string]capture.Pieces{}
	for _, s := range f.sources {
		if w := s.log; w != nil && w.kept.frame > w.first.frame {
			shifts[s.Name] = capture.Pieces{{Name: s.Name, Before: w.first.frame - w.kept.frame}}
		}
	}
	return desync.NewRotations(shifts).Result(result)
}
