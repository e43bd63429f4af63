package bench

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRatiosAreTakenWithinEachRepeat(t *testing.T) {
	// The medians' ratio would be 3, and meet the target.
	r := Result{Work: "Load", Beside: importer, Unit: "s", Ours: []float64{1, 10, 20}, Theirs: []float64{2, 1234, 30}, Speedup: true, Target: atLeast(2.5)}
	assert.Equal(t, "| Load | 10.0 s (1.00–20.0) | Atlas's importer: 30.0 s (2.00–1,230) | 2.00 (1.50–123) | ≥ 2.5, **missed** |", r.row())
}

func TestTargets(t *testing.T) {
	values := []float64{4, 1, 3, 2}
	for target, met := range map[Target]bool{{}: true, atMost(2.5): true, atMost(2.4): false, atLeast(2.5): true, atLeast(2.6): false} {
		assert.Equal(t, met, Result{Ours: values, Target: target}.Met(), "%v", target)
	}
}

func TestChartShowsSpeedsThatHaveATarget(t *testing.T) {
	var chart struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(Chart([]Result{
		{Work: "a < b", Beside: stockHook, Ours: []float64{125}, Theirs: []float64{100}, Target: atMost(1.3)},
		{Work: "no target", Beside: stockHook, Ours: []float64{1}, Theirs: []float64{1}},
	})), &chart))
	assert.Subset(t, chart.Texts, []string{"a < b", "0.80×"})
	assert.NotContains(t, chart.Texts, "no target")
}
