package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Before a collection the heap may grow to heapFloor, or by leastGrowth percent if
// that is more. Go's default of doubling collects a small heap hundreds of times
// in a catch-up, and doubles a large one, which is mostly state that never goes.
const (
	heapFloor   = 56 << 20
	leastGrowth = 25
)

func growthPercent(liveBytes uint64) int {
	// Go's own floor, 4 MB, is scaled by the percentage too.
	return max(leastGrowth, int(100*heapFloor/max(liveBytes, 4<<20))-100)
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
