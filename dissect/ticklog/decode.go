package ticklog

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickshark/tickshark/capture"
)

// plainText is a file as UTF-8 with line feeds. Each Read fills its buffer.
type plainText struct {
	from io.Reader
	// skipped is how many bytes of the file come before the text, or negative if
	// the text is not the file's own bytes.
	skipped int64
	// isCut means that a compressed file has ended early.
	isCut bool
}

func decode(file io.ReaderAt, size int64) (*plainText, error) {
	const peeked = 4096
	raw := make([]byte, min(size, peeked))
	if _, err := file.ReadAt(raw, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	unpacked, err := capture.Decompress(io.NewSectionReader(file, 0, size))
	if err != nil {
		return nil, err
	}
	p := &plainText{}
	text := bufio.NewReaderSize(transform.NewReader(cutOff{unpacked, p}, unicode.BOMOverride(transform.Nop)), peeked)
	start, _ := text.Peek(peeked) // an error comes again
	own := bytes.TrimPrefix(raw, []byte("\ufeff"))
	switch {
	case bytes.Count(start, []byte("\r")) > 1 && !bytes.Contains(start, []byte("\n")):
		p.from, p.skipped = returnsToFeeds{text}, -1
	case !bytes.HasPrefix(start, own):
		p.from, p.skipped = text, -1
	default:
		p.skipped = int64(len(raw) - len(own))
		p.from = io.NewSectionReader(file, p.skipped, size-p.skipped)
	}
	return p, nil
}

func (p *plainText) Read(buffer []byte) (int, error) {
	n, err := io.ReadFull(p.from, buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// cutOff ends a stream where it stops short.
type cutOff struct {
	io.Reader
	text *plainText
}

func (c cutOff) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		c.text.isCut, err = true, io.EOF
	}
	return n, err
}

type returnsToFeeds struct{ io.Reader }

func (r returnsToFeeds) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	for i, c := range buffer[:n] {
		if c == '\r' {
			buffer[i] = '\n'
		}
	}
	return n, err
}
