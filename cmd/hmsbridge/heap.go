package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between two collections the heap may grow by heapRoom, or by leastGrowth percent
// if that is more. Go's default of doubling collects a small heap hundreds of times
// in a catch-up, and doubles a large one, which is mostly state that never goes.
const (
	heapRoom    = 32 << 20
	leastGrowth = 30
)

func growthPercent(liveBytes uint64) int {
	// Go's own floor for the heap, 4 MB, is scaled by the percentage too.
	return max(leastGrowth, int(100*heapRoom/max(liveBytes, 4<<20)))
}

// paceCollector sets the growth now and after each collection, unless GOGC does.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
