package live

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// searchEvery is how often a file that has run dry is searched for a successor.
const searchEvery = 100 * time.Millisecond

// pieceNames finds the counter in the names that tcpdump -C and -W, and dumpcap -b, give.
var pieceNames = []*regexp.Regexp{
	regexp.MustCompile(`_\d{5}_\d{14}\b`),
	regexp.MustCompile(`(\.pcap(?:ng)?)\d*$`),
}

// family is the same for all the pieces of a capture that rotates by name.
func family(path string) string {
	return pieceNames[1].ReplaceAllString(pieceNames[0].ReplaceAllString(filepath.Clean(path), "_"), "$1")
}

// inOrder sorts the names of pieces, 9 before 10.
func inOrder(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// growing is a file that is still being written. It goes on in a new file of its
// name, from its start if it is emptied, or in the next file of its family.
type growing struct {
	path       string
	file       *os.File
	offset     int64
	isFinished bool   // it is compressed, and so written at once
	next       string // the piece that follows, once there is one
	searchedAt time.Time
}

func openGrowing(path string) (*growing, error) {
	file, err := os.Open(path)
	isFinished := slices.Contains([]string{".gz", ".zst", ".lz4"}, strings.ToLower(filepath.Ext(path)))
	return &growing{path: path, file: file, isFinished: isFinished}, err
}

func (g *growing) poll(b []byte) (int, error) {
	n, err := g.file.Read(b)
	g.offset += int64(n)
	if !errors.Is(err, io.EOF) || g.isFinished || g.next != "" {
		return n, err
	}
	if time.Since(g.searchedAt) >= searchEvery {
		g.searchedAt = time.Now()
		g.next = g.successor()
		if g.next != "" {
			return g.poll(b) // its last bytes may have come meanwhile
		}
	}
	return 0, nil
}

func (g *growing) successor() string {
	own, err := g.file.Stat()
	if err != nil {
		return ""
	}
	// A writer goes on in the old file until it has begun the new one.
	if named, err := os.Stat(g.path); err == nil && named.Size() > 0 && !os.SameFile(own, named) || own.Size() < g.offset {
		return g.path
	}
	return g.nextOfFamily(own)
}

// nextOfFamily passes over pieces that an earlier run, or an earlier round of a ring, has left.
func (g *growing) nextOfFamily(own fs.FileInfo) string {
	folder, name := filepath.Split(g.path)
	if !strings.ContainsFunc(name, isDigit) && !pieceNames[1].MatchString(name) {
		return ""
	}
	entries, _ := os.ReadDir(cmp.Or(folder, ".")) // what cannot be listed cannot be followed
	var later, wrapped []string
	kin := family(name)
	for _, entry := range entries {
		isKin := entry.Name()[0] == name[0] && family(entry.Name()) == kin
		if entry.Name() == name || !isKin && shape(entry.Name()) != shape(name) {
			continue
		}
		info, err := entry.Info()
		switch {
		case err != nil || info.ModTime().Before(own.ModTime()):
		case !isKin && !followsInTime(folder+entry.Name(), g.path, own):
		case inOrder(entry.Name(), name) > 0:
			later = append(later, entry.Name())
		case info.ModTime().After(own.ModTime()):
			wrapped = append(wrapped, entry.Name())
		}
	}
	for _, names := range [][]string{later, wrapped} {
		if len(names) > 0 {
			return folder + slices.MinFunc(names, inOrder)
		}
	}
	return ""
}

func (g *growing) turn() (string, error) {
	if g.next == "" {
		return "", nil
	}
	file, err := os.Open(g.next)
	if err != nil {
		return "", err
	}
	g.close()
	*g = growing{path: g.next, file: file}
	return g.path, nil
}

func (g *growing) close() { _ = g.file.Close() }

// FirstPieces leaves out the files that following another of the paths will lead to.
func FirstPieces(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(paths, func(other string) bool {
			if family(other) == family(path) {
				return inOrder(other, path) < 0
			}
			info, err := os.Stat(other)
			return err == nil && inOrder(other, path) < 0 && followsInTime(path, other, info)
		})
	})
}
