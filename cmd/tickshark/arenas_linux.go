//go:build cgo

package main

// Nothing here needs cgo, but where a C compiler is installed, package net
// links glibc. That reserves 64 MB of addresses for each thread, which would
// leave no room for a heap under a cap such as `ulimit -v 1048576`.

/*
#include <malloc.h>

__attribute__((constructor)) static void useOneArena(void) {
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
