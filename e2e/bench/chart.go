package bench

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels. Its axis is logarithmic, from 1/8 to 256.
const (
	chartWidth, plotLeft, plotTop = 900, 400, 52
	rowHeight, perDoubling        = 40, 40
	leastPower, mostPower         = -3, 8
)

func chartX(ratio float64) float64 {
	return plotLeft + perDoubling*(min(max(math.Log2(ratio), leastPower), mostPower)-leastPower)
}

// Chart draws, as SVG, the speed of the bridge relative to other programs, where it has a target.
func Chart(results []Result) string {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool {
		return r.Target.Bound == 0 || !slices.Contains([]string{readLoop, importer, stockHook}, r.Beside)
	})
	bottom := plotTop + rowHeight*len(results)
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#222">`, chartWidth, bottom+30)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="12" y="22" font-size="15" font-weight="bold">The speed of hmsbridge, as a multiple of what it stands beside</text>`)
	draw(`<text x="12" y="39" fill="#666">Bars are medians, thin lines the range of the repeats, orange marks the targets. Further right is faster.</text>`)
	for power := leastPower; power <= mostPower; power++ {
		ratio, colour := math.Pow(2, float64(power)), "#e4e4e4"
		if power == 0 {
			colour = "#222"
		}
		draw(`<path d="M%.0f %dV%d" stroke="%s"/>`, chartX(ratio), plotTop, bottom, colour)
		draw(`<text x="%.0f" y="%d" text-anchor="middle" fill="#666">%g</text>`, chartX(ratio), bottom+16, ratio)
	}
	for i, r := range results {
		speeds, target := r.ratios(), r.Target.Bound
		if !r.Target.AtLeast {
			for j := range speeds {
				speeds[j] = 1 / speeds[j]
			}
			target = 1 / target
		}
		y, speed := plotTop+rowHeight*i+rowHeight/2, median(speeds)
		draw(`<text x="12" y="%d">%s</text>`, y-3, html.EscapeString(r.Work))
		draw(`<text x="12" y="%d" fill="#666">beside %s</text>`, y+12, html.EscapeString(r.Beside))
		draw(`<path d="M%.1f %dH%.1f" stroke="#6f9fd0" stroke-width="16"/>`, chartX(1), y, chartX(speed))
		draw(`<path d="M%.1f %dH%.1f" stroke="#123" stroke-width="2"/>`, chartX(slices.Min(speeds)), y, chartX(slices.Max(speeds)))
		draw(`<path d="M%.1f %dv26" stroke="#e07b00" stroke-width="3"/>`, chartX(target), y-13)
		draw(`<text x="%.1f" y="%d" font-weight="bold">%s×</text>`, chartX(max(1, slices.Max(speeds), target))+8, y+4, rounded(speed))
	}
	draw(`</svg>`)
	return svg.String()
}
