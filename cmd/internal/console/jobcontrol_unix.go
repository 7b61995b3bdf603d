//go:build unix

package console

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// NeverSuspend keeps the terminal from stopping the program, and calls refused
// on each Ctrl-Z.
func NeverSuspend(refused func()) {
	signal.Ignore(unix.SIGTTOU, unix.SIGTTIN)
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, unix.SIGTSTP)
	go func() {
		for range suspensions {
			refused()
		}
	}()
}

// IsBackground reports whether the terminal belongs to another job, as after & in a shell.
func IsBackground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground != unix.Getpgrp()
}
