// Package keylog reads TLS secrets in the NSS key log format, which programs
// write where SSLKEYLOGFILE points.
package keylog

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

// maxFile bounds what is read of a key log at once.
const maxFile = 256 << 20

// maxLines bounds the bytes of one connection's lines, which are five in TLS 1.3.
const maxLines = 4 << 10

// Random is the client's random number, which names a connection.
type Random [32]byte

// Secrets is what a log says of one connection.
type Secrets struct {
	Master         []byte // TLS 1.2
	Client, Server []byte // TLS 1.3, for application data
	Lines          string // all of the log's that name the connection
}

// Log is a set of secrets. The zero value is empty. It is safe for concurrent use.
type Log struct {
	mutex    sync.Mutex
	byRandom map[Random]*Secrets
	ordered  []*Secrets
	files    []file
}

// file is one that may grow.
type file struct {
	path string
	read int64
}

// AddFile adds the secrets in a file. The file may be empty, since the game
// may not have connected yet.
func (l *Log) AddFile(path string) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	f := file{path: path}
	text, err := f.rest()
	if err != nil {
		return err
	}
	if keys, others := l.add(text); keys == 0 && others > 0 {
		return fmt.Errorf("%s holds no TLS keys: want lines such as CLIENT_RANDOM or CLIENT_TRAFFIC_SECRET_0, as written to SSLKEYLOGFILE; a certificate or private key will not do", path)
	}
	l.files = append(l.files, f)
	return nil
}

// rest returns what follows the last whole line that has been read.
func (f *file) rest() ([]byte, error) {
	in, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if f.read > 0 {
		if _, err := in.Seek(f.read, io.SeekStart); err != nil {
			return nil, err
		}
	}
	text, err := io.ReadAll(io.LimitReader(in, maxFile))
	f.read += int64(bytes.LastIndexByte(text, '\n') + 1)
	return text, err
}

// Refresh reads what has been added to the files.
func (l *Log) Refresh() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for i := range l.files {
		f := &l.files[i]
		if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() && info.Size() != f.read {
			if info.Size() < f.read {
				f.read = 0
			}
			text, _ := f.rest() // the keys are then reported missing
			l.add(text)
		}
	}
}

// Add adds the secrets in a key log's text, and passes over other lines.
func (l *Log) Add(text []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.add(text)
}

// add counts the lines that hold a secret, and those that are neither that nor a comment.
func (l *Log) add(text []byte) (keys, others int) {
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) == 3 && l.addLine(words[0], words[1], words[2]):
			keys++
		default:
			others++
		}
	}
	return keys, others
}

func (l *Log) addLine(label, randomText, secretText string) bool {
	random, randomErr := hex.DecodeString(randomText)
	secret, secretErr := hex.DecodeString(secretText)
	if randomErr != nil || secretErr != nil || len(random) != len(Random{}) || len(secret) != 32 && len(secret) != 48 {
		return false
	}
	s := l.byRandom[Random(random)]
	if s == nil {
		if l.byRandom == nil {
			l.byRandom = map[Random]*Secrets{}
		}
		s = &Secrets{}
		l.byRandom[Random(random)], l.ordered = s, append(l.ordered, s)
	}
	if line := label + " " + randomText + " " + secretText + "\n"; !strings.Contains(s.Lines, line) && len(s.Lines) < maxLines {
		s.Lines += line
	}
	switch strings.ToUpper(label) {
	case "CLIENT_RANDOM":
		s.Master = secret
	case "CLIENT_TRAFFIC_SECRET_0":
		s.Client = secret
	case "SERVER_TRAFFIC_SECRET_0":
		s.Server = secret
	}
	return true
}

// Find returns a connection's secrets, which are nil where the log has none.
func (l *Log) Find(random Random) Secrets {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if s := l.byRandom[random]; s != nil {
		return *s
	}
	return Secrets{}
}

// Latest returns the secrets of up to so many of the last connections.
func (l *Log) Latest(count int) (secrets []Secrets) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, s := range l.ordered[max(0, len(l.ordered)-count):] {
		secrets = append(secrets, *s)
	}
	return secrets
}
