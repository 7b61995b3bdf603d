package session

import (
	"context"
	"time"

	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/desync"
)

// Follow reads and compares live sources in the Session's place. It tells the
// observer what it reads, and shows each result, the last one too.
type Follow func(ctx context.Context, observer analyze.Observer, show func(*desync.Result, desync.Progress)) error

func (s *Session) follow(ctx context.Context) {
	// Packets come between results, and a silence grows by itself.
	const redrawEvery = 250 * time.Millisecond
	ticker, done := time.NewTicker(redrawEvery), make(chan struct{})
	defer ticker.Stop()
	defer close(done)
	go func() {
		for {
			select {
			case <-ticker.C:
				signal(s.changed)
			case <-done:
				return
			}
		}
	}()
	err := s.config.Follow(ctx, s.State().History.Observer(), func(result *desync.Result, progress desync.Progress) {
		s.alignClocks(result)
		s.publish(func(state *State) { state.Result, state.Progress = result, &progress })
	})
	s.publish(func(state *State) { state.IsDone, state.Err = true, err })
}
