package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Result is one piece of work, measured several times.
type Result struct {
	Work, Beside, Unit string
	// Ours and Theirs have one value per repeat. Theirs is empty where nothing stands beside.
	Ours, Theirs []float64
	// Speedup turns the ratio over: theirs by ours.
	Speedup bool
	Target  Target
}

// Target bounds the median ratio or, where nothing stands beside, the median value. The zero Target is none.
type Target struct {
	Bound   float64
	AtLeast bool
}

func atLeast(bound float64) Target { return Target{Bound: bound, AtLeast: true} }
func atMost(bound float64) Target  { return Target{Bound: bound} }

func (t Target) String() string {
	switch {
	case t.Bound == 0:
		return ""
	case t.AtLeast:
		return fmt.Sprint("≥ ", t.Bound)
	}
	return fmt.Sprint("≤ ", t.Bound)
}

func (r *Result) add(ours, theirs float64) {
	r.Ours, r.Theirs = append(r.Ours, ours), append(r.Theirs, theirs)
}

// ratios are taken within each repeat, whose two sides met the same servers.
func (r Result) ratios() []float64 {
	ratios := make([]float64, len(r.Theirs))
	for i, theirs := range r.Theirs {
		if ratios[i] = r.Ours[i] / theirs; r.Speedup {
			ratios[i] = 1 / ratios[i]
		}
	}
	return ratios
}

// Met reports whether the target holds, or there is none.
func (r Result) Met() bool {
	judged := r.Ours
	if len(r.Theirs) > 0 {
		judged = r.ratios()
	}
	if r.Target.AtLeast {
		return median(judged) >= r.Target.Bound
	}
	return r.Target.Bound == 0 || median(judged) <= r.Target.Bound
}

func (r Result) row() string {
	beside, target := "", r.Target.String()
	if len(r.Theirs) > 0 {
		beside = r.Beside + ": " + spread(r.Theirs, r.Unit)
	}
	if !r.Met() {
		target += ", **missed**"
	}
	return "| " + strings.Join([]string{r.Work, spread(r.Ours, r.Unit), beside, spread(r.ratios(), ""), target}, " | ") + " |"
}

// WriteTable prints results as a Markdown table.
func WriteTable(out io.Writer, results []Result) {
	fmt.Fprintln(out, "| Work | hmsbridge | Beside | Ratio | Target |\n|---|---|---|---|---|")
	for _, result := range results {
		fmt.Fprintln(out, result.row())
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// spread gives the median, and the least and the most in brackets.
func spread(values []float64, unit string) string {
	if len(values) == 0 {
		return ""
	}
	if unit != "" && unit[0] != '/' {
		unit = " " + unit
	}
	return fmt.Sprintf("%s%s (%s–%s)", rounded(median(values)), unit, rounded(slices.Min(values)), rounded(slices.Max(values)))
}

// rounded keeps three digits, and at most two decimals.
func rounded(value float64) string {
	switch {
	case value < 10:
		return fmt.Sprintf("%.2f", value)
	case value < 100:
		return fmt.Sprintf("%.1f", value)
	}
	step := math.Pow(10, math.Floor(math.Log10(value))-2)
	return grouped(int(math.Round(value/step) * step))
}

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }
