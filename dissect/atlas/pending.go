package atlas

import (
	"fmt"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
)

// maxPending bounds the requests of one flow that are remembered at once.
const maxPending = 4096

// request is a request that may still get an answer.
type request[K comparable] struct {
	dissect.Place
	key      K
	kind     string
	answered bool
	repeated bool // so it is not known which copy an answer is for
	excused  bool // its answer may have passed unseen
}

// pending holds a flow's recent requests, oldest first.
type pending[K comparable] struct {
	queue   []request[K]
	first   int       // the index of the oldest one that counts
	dropped int       // how many came before queue[0]
	index   map[K]int // to dropped + an index into queue
	isFull  bool      // the limit has been reported
}

// find returns the newest request with this key, or nil.
func (p *pending[K]) find(key K) *request[K] {
	if i, ok := p.index[key]; ok {
		return &p.queue[i-p.dropped]
	}
	return nil
}

// oldest returns the oldest request that waits and whose key suits, or nil.
func (p *pending[K]) oldest(suits func(K) bool) *request[K] {
	for i := p.first; i < len(p.queue); i++ {
		if r := &p.queue[i]; !r.answered && !r.excused && suits(r.key) {
			return r
		}
	}
	return nil
}

func (p *pending[K]) add(out dissect.Output, r request[K]) {
	if earlier := p.find(r.key); earlier != nil && !earlier.answered {
		earlier.repeated = true
		return
	}
	if len(p.queue)-p.first >= maxPending {
		if oldest := p.pop(); !oldest.answered && !oldest.excused && !p.isFull {
			p.isFull = true
			out.Alert(r.Place, limitAlert, fmt.Sprintf("the request in %s has no answer after %d more; such requests are forgotten", r.Cite(oldest.Frame), maxPending))
		}
	}
	if p.index == nil {
		p.index = map[K]int{}
	}
	p.index[r.key] = p.dropped + len(p.queue)
	p.queue = append(p.queue, r)
}

func (p *pending[K]) pop() request[K] {
	oldest := p.queue[p.first]
	if p.index[oldest.key] == p.dropped+p.first {
		delete(p.index, oldest.key)
	}
	p.first++
	if 2*p.first >= len(p.queue) {
		p.queue = p.queue[:copy(p.queue, p.queue[p.first:])]
		p.dropped, p.first = p.dropped+p.first, 0
	}
	return oldest
}

// expire forgets the requests that are at least this old, and reports those
// that got no answer. An age of 0 takes them all.
func (p *pending[K]) expire(now capture.Time, age time.Duration, unanswered func(request[K], capture.Time)) {
	for p.first < len(p.queue) && (age == 0 || now.Sub(p.queue[p.first].Time) >= age) {
		if r := p.pop(); !r.answered && !r.excused {
			unanswered(r, now)
		}
	}
}

// answer takes a reply. Only the first is measured.
func (r *request[K]) answer(out dissect.Output, reply dissect.Place) {
	if !r.answered && !r.repeated {
		out.Measure(reply, dissect.RoundTrip(0), dissect.Milliseconds(max(0, reply.Time.Sub(r.Time))))
	}
	r.answered = true
}

// waited says for how long a request was watched.
func (r request[K]) waited(now capture.Time) time.Duration {
	return max(0, now.Sub(r.Time)).Round(time.Millisecond)
}
