// Package quiet keeps bubbletea from questioning the terminal.
//
// Merely importing bubbletea v1 asks the terminal for its background colour,
// and waits five seconds if no answer comes, whatever the command. It does not
// ask a dumb terminal, so this package says that the terminal is one until
// [Restore] is called.
//
// It must import nothing but os: Go then initialises it before os/signal, and
// so before bubbletea.
package quiet

import "os"

var term, hadTerm = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. Call it from the init of a package that imports bubbletea.
func Restore() {
	if hadTerm {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
