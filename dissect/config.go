package dissect

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tickshark/tickshark/dissect/transport/keylog"
)

// Setting is something that a user can change with --set.
type Setting struct {
	Name    string // with the protocol's prefix, such as "board.encoding"
	Default string
	Choices []string // if any, the engine refuses other values
	Help    string
}

// Config is what the user asked of the protocols.
type Config struct {
	Settings    map[string]string // by full name
	ShowSecrets bool
	Keys        []*keylog.Log // for TLS; they may grow during a capture
	// SeveralCaptures tells a CrossChecker to keep what it will need.
	SeveralCaptures bool
}

// Text returns the setting's value, or its default.
func (c Config) Text(s Setting) string {
	if value, ok := c.Settings[s.Name]; ok {
		return value
	}
	return s.Default
}

// Duration returns a setting that must be a positive duration.
func (c Config) Duration(s Setting) (time.Duration, error) {
	d, err := time.ParseDuration(c.Text(s))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%s=%q: want a positive duration such as %s", s.Name, c.Text(s), s.Default)
	}
	return d, nil
}

// Int returns a setting that must be a positive whole number.
func (c Config) Int(s Setting) (int, error) {
	n, err := strconv.Atoi(c.Text(s))
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s=%q: want a positive whole number such as %s", s.Name, c.Text(s), s.Default)
	}
	return n, nil
}
