package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/tickshark/tickshark/cmd/internal/job"
)

// A collection costs as much as the part of the heap that holds pointers. The
// samples of long matches hold none, so collecting often is cheap and cuts the
// peak by a fifth. The records of many short matches are nearly all pointers.
const (
	leastGCPercent  = 50
	leastOfLogs     = 20 // whose index stays as it is while records come and go
	roomPerPointers = 4  // bytes allocated between collections, for each that must be scanned
	mostRoom        = 192 << 20
)

var pacing sync.Once

// paceCollector fits the garbage collector to the heap from now on, unless GOGC is set.
func paceCollector(j *job.Job) {
	least := leastGCPercent
	if len(j.Captures) == 0 {
		least = leastOfLogs
	}
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { setGCPercent(least) })
	}
}

// setGCPercent runs again after the next collection.
func setGCPercent(least int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live, scanned := max(heap[0].Value.Uint64(), 1), heap[1].Value.Uint64()
	room := min(roomPerPointers*min(scanned, live), mostRoom)
	debug.SetGCPercent(max(least, int(100*room/live)))
	runtime.AddCleanup(new(*byte), setGCPercent, least)
}
