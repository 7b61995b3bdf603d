package soak

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// sourceName takes the ending of a file, without the number that rotation adds
// and without a compressor's ending.
var sourceName = regexp.MustCompile(`(?i)^[^.].*\.(pcap|pcapng|cap|csv|tsv|jsonl|ndjson|log|txt|json)\.?\d*(\.gz|\.zst|\.lz4)?$`)

// Source is a file whose ending is that of a capture or a log.
type Source struct {
	Path string
	// IsDoubtful marks an ending that notes and settings have too. Such a file
	// is no error if it turns out to be no log.
	IsDoubtful bool
}

// endingOf returns nothing unless the file may be a source.
func endingOf(path string) string {
	if parts := sourceName.FindStringSubmatch(filepath.Base(path)); parts != nil {
		return strings.ToLower(parts[1])
	}
	return ""
}

func isDoubtful(ending string) bool { return ending == "txt" || ending == "json" }

// IsSourceName reports whether only a capture or a log would have this name.
func IsSourceName(path string) bool {
	ending := endingOf(path)
	return ending != "" && !isDoubtful(ending)
}

// Sources lists the captures and logs in a folder, by name. It leaves out a
// doubtful file that is alone with its ending, since peers' logs come in sets.
func Sources(folder string) (sources []Source, err error) {
	entries, err := os.ReadDir(folder)
	counts := map[string]int{}
	for _, entry := range entries {
		counts[endingOf(entry.Name())]++
	}
	for _, entry := range entries {
		ending := endingOf(entry.Name())
		if ending != "" && !entry.IsDir() && (!isDoubtful(ending) || counts[ending] > 1) {
			sources = append(sources, Source{filepath.Join(folder, entry.Name()), isDoubtful(ending)})
		}
	}
	return sources, err
}
