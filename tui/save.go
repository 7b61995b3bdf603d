package tui

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/tickshark/tickshark/capture"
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
	help := "Writes every held packet of " + s.sourceName(source.Name) + " to a new file. Passwords are not masked."
	return newPrompt("Save as", time.Now().Format("tickshark-20060102-150405.pcapng"), help, func(path string) error {
		if path = strings.TrimSpace(path); path == "" {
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
		packets, saved := s.History.Source(source.Name).Snapshot(), make(chan int, 1)
		s.isSaving = true
		s.saves.Go(func() {
			n, err := writePackets(file, packets, strings.HasSuffix(path, ".pcap"))
			s.saveErr = err
			saved <- n
		})
		s.tell("Saving…")
		s.later(func() func() {
			n := <-saved
			return func() {
				if s.tell("Saved " + counted(n, "packet") + " to " + path); s.saveErr != nil {
					s.complain("Could not save: " + s.saveErr.Error())
				}
				s.isSaving, s.saveErr = false, nil
			}
		})
		return nil
	})
}

func writePackets(file io.WriteCloser, packets iter.Seq[*capture.Packet], isClassic bool) (n int, err error) {
	newWriter := capture.NewWriter
	if isClassic {
		newWriter = capture.NewPcapWriter
	}
	w := newWriter(file)
	for p := range packets {
		if err = w.Write(p); err != nil {
			break
		}
		n++
	}
	return n, cmp.Or(err, w.Close(), file.Close())
}
