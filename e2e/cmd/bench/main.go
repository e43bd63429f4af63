// Command bench runs the benchmarks or the soak of docs/performance.md. It exits
// with 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hmsbridge/hmsbridge/e2e/bench"
	"github.com/hmsbridge/hmsbridge/e2e/rig"
)

func main() {
	all, sizes := strings.Join(bench.Names(), ","), bench.Full
	only := flag.String("only", all, "the benchmarks to run, with commas")
	repeats := flag.Int("repeats", 0, "how often to repeat each, in place of its own count")
	chart := flag.String("chart", "", "also draw the results into this SVG `file`")
	soak := flag.Duration("soak", 0, "run the soak for this long, and no benchmark")
	flag.Parse()
	names := strings.Split(*only, ",")
	for _, name := range names {
		if !slices.Contains(bench.Names(), name) {
			refuse(fmt.Sprintf("there is no benchmark %q: choose from %s", name, all))
		}
	}
	if flag.NArg() > 0 || *repeats < 0 || *soak < 0 {
		refuse("give flags only, and no negative value; -help lists them")
	}
	if *repeats > 0 {
		sizes.QuickRepeats, sizes.SlowRepeats = *repeats, *repeats
	}

	rig.Isolate(rig.FetchAll)
	rig.Script(func(t rig.T) {
		var results []bench.Result
		// This runs after the servers' clean-ups, which would print their logs.
		t.Cleanup(func() {
			if slices.ContainsFunc(results, func(r bench.Result) bool { return !r.Met() }) {
				t.Fatalf("a target is missed")
			}
		})
		if *soak > 0 {
			results = bench.Soak(t, *soak)
		} else {
			results = bench.Run(t, sizes, names)
		}
		bench.WriteTable(os.Stdout, results)
		if *chart != "" {
			if err := os.WriteFile(*chart, []byte(bench.Chart(results)), 0o644); err != nil {
				t.Fatalf("%v", err)
			}
		}
	})
}

func refuse(problem string) {
	fmt.Fprintln(os.Stderr, "bench:", problem)
	os.Exit(2)
}
