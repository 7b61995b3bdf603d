package capture

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxZstdWindow is what the zstd command accepts unless told otherwise.
const maxZstdWindow = 128 << 20

// Decompress returns the plain bytes of r, whose first bytes say how it is
// compressed.
func Decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // pzstd begins with a skippable frame
		// At concurrency 1 there is no goroutine, and so nothing to close.
		return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case string(magic) == "\x04\x22\x4d\x18":
		return lz4.NewReader(buffered), nil
	}
	return buffered, nil
}
