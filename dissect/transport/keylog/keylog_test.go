package keylog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	zeros = strings.Repeat("00", 32)
	ones  = strings.Repeat("11", 48)
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAFileIsFollowedAsItGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.log")
	text := "\ufeff# keys\r\nCLIENT_RANDOM " + zeros + " " + ones + "\r\nSERVER_TRAFFIC_SECRET_0 " + zeros + " " + ones + "\n"
	write(t, path, "")
	var l Log
	if err := l.AddFile(path); err != nil {
		t.Fatal(err)
	}
	for end := range len(text) + 1 {
		write(t, path, text[:end])
		l.Refresh()
	}
	if s := l.Find(Random{}); len(s.Master) != 48 || len(s.Server) != 48 || s.Client != nil {
		t.Errorf("got %x", s)
	}
}

func TestAFileOfAnotherKindIsRefusedWithoutBeingQuoted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.pem")
	write(t, path, "-----BEGIN CERTIFICATE-----\nhush\n")
	if err := new(Log).AddFile(path); err == nil || !strings.Contains(err.Error(), "SSLKEYLOGFILE") || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func FuzzAdd(f *testing.F) {
	f.Add("CLIENT_TRAFFIC_SECRET_0 " + zeros + " " + ones)
	f.Fuzz(func(t *testing.T, text string) {
		var l Log
		l.Add([]byte(text))
		for _, s := range l.Latest(8) {
			if size := len(s.Client); size != 0 && size != 32 && size != 48 {
				t.Errorf("a secret has %d bytes", size)
			}
		}
	})
}
