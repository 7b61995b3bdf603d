package tui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/analyze"
	"github.com/tickshark/tickshark/dissect/redact"
)

// savePrompt saves the capture that the cursor is in, whatever the filter.
func (s *scene) savePrompt() *prompt {
	if s.isSaving {
		s.tell("Still saving…")
		return nil
	}
	if !s.hasPackets || s.config.Create == nil {
		s.complain("There is nothing to save.")
		return nil
	}
	source := s.History.Sources[s.cursor.Source]
	help := "Writes every held packet of " + s.sourceName(source.Name) + " to a new file"
	if s.config.Analysis.ShowSecrets {
		help += ", secrets included."
	} else {
		help += ", without the secrets of known protocols."
	}
	return newPrompt("Save as", time.Now().Format("tickshark-20060102-150405.pcapng"), help, func(path string) error {
		path = strings.TrimSpace(path)
		if path == "" {
			return errors.New("type a file name")
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already; choose another name", path)
		}
		file, err := s.config.Create(path)
		if err != nil {
			return err
		}
		// Not in later, whose work is dropped if the user quits at once.
		held, options := s.History.Source(source.Name), s.config.Analysis
		options.Protocols = s.Added
		job, saved := saving{options: options, studied: held.Snapshot(), packets: held.Snapshot()}, make(chan string, 1)
		s.isSaving = true
		s.saves.Go(func() {
			outcome, err := job.write(file, path)
			s.saveErr = err
			saved <- outcome
		})
		s.tell("Saving…")
		s.later(func() func() {
			outcome := <-saved
			return func() {
				s.notice = notice{outcome, strong, true}
				if s.saveErr != nil {
					s.complain("Could not save: " + s.saveErr.Error())
				}
				s.isSaving, s.saveErr = false, nil
			}
		})
		return nil
	})
}

// saving is the packets of a capture on their way to a file.
type saving struct {
	options analyze.Options
	// studied and packets are the same, since each can be read only once.
	studied, packets iter.Seq[*capture.Packet]
	isMerged         bool // they are of several peers, as studying them shows
}

// write fills and closes the file, and says what it holds.
func (s *saving) write(file io.WriteCloser, path string) (outcome string, err error) {
	redactor, keyLog, err := s.findSecrets()
	w, written := s.writerTo(file, path), 0
	if err == nil && s.options.ShowSecrets {
		err = w.WriteKeys(keyLog)
	}
	for p := range s.packets {
		if err != nil {
			break
		}
		comments, iface := redactor.Redact(p), ""
		if p.Peer > 0 { // evidence has an interface for each
			iface = "peer " + strconv.Itoa(int(p.Peer))
		}
		err = w.WriteFrom(iface, p, comments...)
		written++
	}
	if err = cmp.Or(err, w.Close(), file.Close()); err != nil {
		_ = os.Remove(path) // it is new, and cut short if it is there at all
		return "", err
	}
	outcome = "Saved " + dissect.Counted(written, "packet") + " to " + path
	if removed := redactor.Removed(); removed != "" {
		outcome += ", with " + removed
	}
	if keyLog != "" && !s.options.ShowSecrets {
		outcome += "; it has no TLS keys"
	}
	return outcome, nil
}

func (s *saving) writerTo(file io.Writer, path string) *capture.Writer {
	switch {
	case strings.EqualFold(filepath.Ext(path), ".pcap"):
		return capture.NewPcapWriter(file)
	case s.isMerged:
		return capture.NewMergedWriter(file, "")
	}
	return capture.NewWriter(file)
}

// findSecrets decodes the packets afresh, away from the history's lock.
func (s *saving) findSecrets() (redactor *redact.Redactor, keyLog string, err error) {
	s.options.Sources, s.options.KeepSamples = 1, 0
	s.options.Observer = analyze.Observer{
		Message: func(m *dissect.Message) { redactor.Message(m) },
		Alert:   func(a dissect.Alert) { redactor.Alert(a) },
	}
	analysis, err := analyze.New(s.options)
	if err != nil {
		return nil, "", err
	}
	redactor = redact.New(analysis.Protocols())
	if s.options.ShowSecrets {
		redactor = redact.New(nil)
	}
	c, err := analysis.Capture("")
	if err != nil {
		return nil, "", err
	}
	for p := range s.studied {
		s.isMerged = s.isMerged || p.Peer > 0
		redactor.Packet(p)
		c.Packet(p)
	}
	c.Close()
	for _, flow := range c.Summary().Flows {
		redactor.Flow(&flow.Flow)
		keyLog += flow.KeyLog
	}
	return redactor, keyLog, nil
}
