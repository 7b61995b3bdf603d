package ticklog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tickshark/tickshark/dissect"
	"github.com/tickshark/tickshark/dissect/value"
)

// snapshotFile is a file that holds one state. It is open, or else has a path.
type snapshotFile struct {
	file io.ReaderAt
	size int64
	path string
	tick int64
}

// OpenFolder reads a peer's folder, in which each file is the state at the tick
// that its name gives. Files that are not text, or have no number, are skipped.
func OpenFolder(path string, options *Options) (*Log, error) {
	l := &Log{Name: dissect.Printable(path)}
	files, err := l.listFolder(path)
	if err == nil {
		err = l.indexSnapshots(files, options)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Name, err)
	}
	return l, nil
}

var digitRun = regexp.MustCompile(`\d+`)

func (l *Log) listFolder(path string) (files []snapshotFile, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var numbers [][]string
	for _, entry := range entries {
		f := snapshotFile{path: filepath.Join(path, entry.Name())}
		found := digitRun.FindAllString(entry.Name(), -1)
		if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() || len(found) == 0 || entry.Name()[0] == '.' || !f.isText() {
			l.Skipped.Add(0)
			continue
		}
		slices.Reverse(found)
		files, numbers = append(files, f), append(numbers, found)
	}
	if len(files) == 0 {
		return nil, errors.New("no text file in it has a tick's number in its name")
	}
	// The tick is the last number that is not the same in all names.
	place := 0
	for place+1 < len(numbers[0]) && len(files) > 1 && !slices.ContainsFunc(numbers, func(n []string) bool { return place+1 >= len(n) || n[place] != numbers[0][place] }) {
		place++
	}
	for i := range files {
		var ok bool
		files[i].tick, ok = parseTick([]byte(numbers[i][place]))
		if !ok {
			return nil, fmt.Errorf("the number in %s has over %d digits", dissect.Printable(files[i].path), tickDigits)
		}
	}
	slices.SortStableFunc(files, func(a, b snapshotFile) int { return cmp.Compare(a.tick, b.tick) })
	for i, f := range files[1:] {
		if f.tick == files[i].tick {
			return nil, fmt.Errorf("%q and %q are both tick %d; keep one file a tick", filepath.Base(files[i].path), filepath.Base(f.path), f.tick)
		}
	}
	return files, nil
}

var errCutState = errors.New("a compressed state is cut short")

// with calls use with the file's text.
func (f snapshotFile) with(use func(io.Reader) error) error {
	if f.file == nil {
		file, err := os.Open(f.path)
		if err != nil {
			return err
		}
		defer file.Close()
		if f.size, err = file.Seek(0, io.SeekEnd); err != nil {
			return err
		}
		f.file = file
	}
	text, err := decode(f.file, f.size)
	if err != nil {
		return err
	}
	if err := use(io.LimitReader(text, maxTick+1)); err != nil {
		return err
	}
	if text.isCut {
		return errCutState
	}
	return nil
}

func (f snapshotFile) isText() bool {
	start := make([]byte, 1024)
	_ = f.with(func(r io.Reader) error { // reading it whole will tell of any error
		n, err := io.ReadFull(r, start)
		start = start[:n]
		return err
	})
	return bytes.IndexByte(start, 0) < 0
}

func (f snapshotFile) read() ([]byte, error) {
	var text bytes.Buffer
	text.Grow(int(f.size) + bytes.MinRead)
	err := f.with(func(r io.Reader) error {
		_, err := text.ReadFrom(r)
		return err
	})
	return text.Bytes(), err
}

// lineCounter counts the lines that are written to it.
type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	if *c > maxTickless {
		return 0, errors.New("a state has over 5,000,000 lines, which is the limit")
	}
	return len(text), nil
}

func (l *Log) indexSnapshots(files []snapshotFile, options *Options) error {
	l.Lanes, l.files, l.schema, l.LinesCount = []Lane{{}}, files, newSchema(options, ""), true
	if p := newPatterns(options); !p.linesCount {
		c := choice{format: p, schema: p.schema}
		l.reader, l.LinesCount = &Reader{choice: c, options: options, filter: newLineFilter(c, nil)}, false
	}
	if !files[0].isText() {
		return ErrNotLog
	}
	for _, f := range files {
		var length int64
		digest := xxhash.New()
		err := f.with(func(r io.Reader) (err error) {
			if length, err = io.Copy(io.MultiWriter(digest, new(lineCounter)), r); length > maxTick {
				return fmt.Errorf("a state is larger than %d MB, which is the limit", maxTick>>20)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s%w", dissect.Printable(strings.TrimPrefix(filepath.Base(f.path)+": ", ".: ")), err)
		}
		l.add(&Head{Tick: f.tick, Row: 1, End: length, Hash: digest.Sum64()})
	}
	return nil
}

// shown returns a tree without what is ignored, and with its secrets masked.
func (l *Log) shown(tree value.Value) value.Value {
	if len(l.schema.ignored) > 0 {
		tree = l.schema.pruned(tree, "")
	}
	if !l.schema.options.ShowSecrets {
		conceal(tree.Name, tree.Items)
	}
	return tree
}

// wholeState reads a file as one tree if it can, and else as free text.
func (l *Log) wholeState(raw []byte) Record {
	text, options := string(raw), l.schema.options
	if strings.Contains(text, "\x1b") {
		text = colourCode.ReplaceAllString(text, "")
	}
	tree, err := value.ReadPrinted(text)
	if err == nil && tree.IsBranch() && strings.TrimSpace(text[tree.End:]) == "" {
		if tree.Kind == value.List {
			tree = value.Value{Kind: value.Map, Items: []value.Value{tree.Named("items")}}
		}
		tree = tree.Unfold()
		if isWord(tree.Text) {
			tree.Items = append(tree.Items, value.OfString(tree.Text).Named("(type)"))
		}
		return Record{Row: 1, Fields: l.shown(tree).Items}
	}
	text, firstTableLine := asOutline(text, l.SharedColumn)
	if len(options.Ignore) > 0 {
		text = newLineFilter(choice{format: &patterns{}, schema: l.schema}, nil).kept(text)
	}
	return Record{Row: 1, Lines: text, FirstTableLine: firstTableLine}
}
