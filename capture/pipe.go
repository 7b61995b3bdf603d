package capture

import (
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// idleAfter is how long a Source waits for a packet before it returns ErrIdle.
const idleAfter = 100 * time.Millisecond

func canBlock(r io.Reader) bool {
	switch r := r.(type) {
	case *os.File:
		info, err := r.Stat()
		return err == nil && !info.Mode().IsRegular()
	case *io.PipeReader, net.Conn:
		return true
	}
	return false
}

// pipe is a reader that returns ErrIdle instead of blocking. It reads in a
// goroutine, because neither standard input nor a decompressor takes deadlines.
type pipe struct {
	chunks  chan chunk
	current chunk
	stopped chan struct{}
	stop    func()
	silence time.Duration // spent waiting since the last byte
}

type chunk struct {
	data []byte
	err  error
}

func newPipe(r io.Reader) *pipe {
	p := &pipe{chunks: make(chan chunk), stopped: make(chan struct{})}
	p.stop = sync.OnceFunc(func() { close(p.stopped) })
	go p.pump(r)
	return p
}

// pump needs only two buffers: when one chunk is taken, the one before it is
// used up.
func (p *pipe) pump(r io.Reader) {
	buffer, spare := make([]byte, windowSize), make([]byte, windowSize)
	for {
		n, err := r.Read(buffer)
		select {
		case p.chunks <- chunk{buffer[:n], err}:
		case <-p.stopped:
			return
		}
		if err != nil {
			return
		}
		buffer, spare = spare, buffer
	}
}

func (p *pipe) Read(b []byte) (int, error) {
	for len(p.current.data) == 0 {
		if p.current.err != nil {
			return 0, p.current.err
		}
		select {
		case p.current = <-p.chunks:
			p.silence = 0
		case <-p.stopped:
			return 0, os.ErrClosed
		case <-time.After(idleAfter):
			p.silence += idleAfter
			return 0, ErrIdle
		}
	}
	n := copy(b, p.current.data)
	p.current.data = p.current.data[n:]
	return n, nil
}
