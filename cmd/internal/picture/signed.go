package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/gif"
	"image/png"
	"io"
)

// What the formats end with.
const (
	pngEnd = "\x00\x00\x00\x00IEND\xae\x42\x60\x82"
	gifEnd = "\x3b"
)

// Signature names the command that wrote a picture. It stands at the file's
// end, where the command finds it before it replaces the file.
type Signature string

// PNGEnd returns the last bytes of a signed PNG: a text chunk, and the end.
func (s Signature) PNGEnd() string {
	text := "Software\x00" + string(s)
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), "tEXt"+text...)
	return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))) + pngEnd
}

// GIFEnd returns the last bytes of a signed GIF: a comment, and the end.
func (s Signature) GIFEnd() string {
	return string([]byte{0x21, 0xfe, byte(len(s))}) + string(s) + "\x00" + gifEnd
}

// WritePNG writes a signed PNG.
func (s Signature) WritePNG(w io.Writer, still image.Image) error {
	var file bytes.Buffer
	if err := png.Encode(&file, still); err != nil {
		return err
	}
	return writeWithEnd(w, file.Bytes(), pngEnd, s.PNGEnd())
}

// WriteGIF writes a signed GIF.
func (s Signature) WriteGIF(w io.Writer, animation *gif.GIF) error {
	var file bytes.Buffer
	if err := gif.EncodeAll(&file, animation); err != nil {
		return err
	}
	return writeWithEnd(w, file.Bytes(), gifEnd, s.GIFEnd())
}

func writeWithEnd(w io.Writer, file []byte, oldEnd, newEnd string) error {
	_, err := w.Write(append(bytes.TrimSuffix(file, []byte(oldEnd)), newEnd...))
	return err
}
