// Command hmsbridge keeps Apache Atlas equal to a Hive Metastore.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	paceCollector()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx := untilSignal(signals, func() {
		fmt.Fprintln(os.Stderr, "hmsbridge: second signal: exiting at once")
		os.Exit(exitFailure)
	})
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// untilSignal returns a context that the first signal ends. The second calls abort.
func untilSignal(signals <-chan os.Signal, abort func()) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		abort()
	}()
	return ctx
}
