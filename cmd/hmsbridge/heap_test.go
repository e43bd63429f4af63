package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapGrowsToItsFloorOrByAQuarter(t *testing.T) {
	for liveMiB, percent := range map[uint64]int{0: 1300, 4: 1300, 14: 300, 28: 100, 56: 25, 1000: 25} {
		assert.Equal(t, percent, growthPercent(liveMiB<<20), "%d MiB live", liveMiB)
	}
}
