package console

import "os"

// NeverSuspend does nothing, since Windows has no job control.
func NeverSuspend(func()) {}

// IsBackground is false, since Windows has no job control.
func IsBackground(*os.File) bool { return false }
