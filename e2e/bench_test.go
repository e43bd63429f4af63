//go:build e2e

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hmsbridge/hmsbridge/e2e/bench"
)

// The benchmarks themselves fail where a side leaves work undone. No time is judged.
func TestBenchmarksRun(t *testing.T) {
	results := append(bench.Run(t, bench.Smoke, bench.Names()), bench.Soak(t, 2*time.Second)...)
	require.Greater(t, len(results), len(bench.Names()))
	for _, result := range results {
		assert.NotEmpty(t, result.Ours, result.Work)
		if result.Beside != "" {
			assert.Len(t, result.Theirs, len(result.Ours), result.Work)
		}
	}
}
