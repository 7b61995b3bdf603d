package evidence

import (
	"fmt"
	"net/netip"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/cmd/internal/job"
	"github.com/tickshark/tickshark/dissect/analyze"
)

// secrets is the flows of one capture whose payloads may hold passwords. A
// password can be split, escaped or compressed, so none of the payload is kept.
type secrets struct {
	routes map[[2]netip.AddrPort]bool
	cut    int
}

func secretsOf(j *job.Job, summary *analyze.Summary) (*secrets, error) {
	s := &secrets{routes: map[[2]netip.AddrPort]bool{}}
	if j.Options.ShowSecrets {
		return s, nil
	}
	for _, info := range j.Protocols() {
		if !info.Secrets {
			continue
		}
		if summary.RecognisedFlows > len(summary.Flows) && summary.Messages[info.Name] > 0 {
			return nil, fmt.Errorf("%s has more than %d flows, too many to keep the passwords of %s out of the evidence; cut it down, or give --show-secrets",
				summary.Source, len(summary.Flows), info.Name)
		}
		for _, flow := range summary.Flows {
			if flow.Protocol == info.Name {
				s.add(flow.Ends[0], flow.Ends[1])
				s.add(flow.Ends[1], flow.Ends[0])
			}
		}
	}
	return s, nil
}

func (s *secrets) add(src, dst netip.AddrPort) {
	s.routes[[2]netip.AddrPort{src, dst}] = true
	// IP fragments after the first show no ports.
	s.routes[[2]netip.AddrPort{netip.AddrPortFrom(src.Addr(), 0), netip.AddrPortFrom(dst.Addr(), 0)}] = true
}

// remove cuts a packet of such a flow after its headers, as a snap length would.
func (s *secrets) remove(p *capture.Packet) {
	if len(s.routes) == 0 {
		return
	}
	if o := capture.Headers(p); s.routes[[2]netip.AddrPort{o.Src, o.Dst}] && o.Payload < len(p.Data) {
		p.Length, p.Data = max(p.Length, len(p.Data)), p.Data[:o.Payload]
		s.cut++
	}
}
