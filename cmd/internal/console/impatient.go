package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

// patience is how long a reader may keep a command that is ending.
const patience = time.Second

// ErrNotRead is the error of a write that was given up.
var ErrNotRead = errors.New("the output is not being read")

// Impatient returns a writer that, once ctx is done, gives up on a reader that
// takes nothing, such as a pager left open. All later writes then fail too.
func Impatient(ctx context.Context, w io.Writer) io.Writer { return &impatient{ctx: ctx, w: w} }

type impatient struct {
	ctx        context.Context
	w          io.Writer
	hasGivenUp bool
}

func (i *impatient) Write(b []byte) (int, error) {
	if i.hasGivenUp {
		return 0, ErrNotRead
	}
	kept, done := bytes.Clone(b), make(chan struct{}) // the write may outlive this call
	var n int
	var err error
	go func() {
		n, err = i.w.Write(kept)
		close(done)
	}()
	select {
	case <-done:
		return n, err
	case <-i.ctx.Done():
	}
	select {
	case <-done:
		return n, err
	case <-time.After(patience):
		i.hasGivenUp = true
		return 0, ErrNotRead
	}
}
