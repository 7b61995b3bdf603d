package capture

import (
	"bytes"
	"testing"
)

func FuzzFirstComment(f *testing.F) {
	for section, want := range map[string]string{"": "of the packet", "of the file": "of the file"} {
		var file bytes.Buffer
		w := NewMergedWriter(&file, section)
		_ = w.WriteFrom("eth0", &Packet{Link: linkEthernet, Direction: Inbound, Data: []byte("odd")}, "of the packet")
		if err := w.Close(); err != nil || FirstComment(bytes.NewReader(file.Bytes())) != want {
			f.Errorf("the comment %q is not found: %v", want, err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if comment := FirstComment(bytes.NewReader(file)); !bytes.Contains(file, []byte(comment)) {
			t.Errorf("%q is not in the file", comment)
		}
	})
}
