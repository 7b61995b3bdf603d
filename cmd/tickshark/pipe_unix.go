//go:build !windows

package main

import "syscall"

// closedPipeErrors are what a write gives once the pipe's reader has gone.
var closedPipeErrors = []error{syscall.EPIPE}
