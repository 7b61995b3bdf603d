package job

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tickshark/tickshark/dissect/ticklog"
)

// Named splits an argument of the form NAME=PATH. Any other, and one that is the
// name of a file as it stands, is both.
func Named(argument string) (name, path string) {
	name, path, hasName := strings.Cut(argument, "=")
	if _, err := os.Lstat(argument); !hasName || name == "" || path == "" || strings.ContainsAny(name, `/\`) || err == nil {
		return argument, argument
	}
	return name, path
}

// CheckName fails if a source has that name already.
func (j *Job) CheckName(name string) error {
	if slices.ContainsFunc(j.Captures, func(c Capture) bool { return c.Name == name }) ||
		slices.ContainsFunc(j.Logs, func(l *ticklog.Log) bool { return l.Name == name }) {
		return fmt.Errorf("two sources are named %s", name)
	}
	return nil
}
