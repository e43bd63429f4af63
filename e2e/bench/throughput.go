package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hmsbridge/hmsbridge/hmsclient"
)

const readLoop = "a loop that only reads them"

// The plain loops read as the bridge does by default.
const eventPage, tablePage, tableReaders = 1000, 100, 2

// beside times a loop and the bridge in turns, after one round that warms the servers.
func (l *lab) beside(result Result, repeats, items int, loop func(), bridge func() time.Duration) Result {
	result.Unit, result.Beside = "/s", readLoop
	for repeat := range repeats + 1 {
		var ours, theirs time.Duration
		inTurns(repeat, func() { theirs = timed(loop) }, func() { ours = bridge() })
		if repeat > 0 {
			result.add(float64(items)/ours.Seconds(), float64(items)/theirs.Seconds())
		}
	}
	return result
}

func (l *lab) fetchEvents(after int64, count int) {
	l.read(func(client *hmsclient.Client) {
		fetched := 0
		for fetched < count {
			page, err := client.Events(context.Background(), after+int64(fetched), eventPage)
			l.must(err)
			if fetched += len(page); len(page) == 0 {
				break
			}
		}
		l.expect("events fetched", fetched, count)
	})
}

func (l *lab) createCatchUp() []Result {
	bulk := l.bulk()
	measure := func(state store, target Target) Result {
		result := Result{Work: fmt.Sprintf("Catch-up on %s create events, %s", grouped(l.BulkTables), state), Target: target}
		return l.beside(result, l.QuickRepeats, l.BulkTables, func() { l.fetchEvents(bulk.after, l.BulkTables) }, func() time.Duration {
			b := l.topicBridge(l.logging().URI, state).following(bulk.database)
			defer b.dropTopic()
			// Like a bridge that was down: its state exists, and holds a position.
			b.run("run", "--once", "--snapshot=false")
			end := b.run("run", "--once", "--allow-replay", "--after", strconv.FormatInt(bulk.after, 10))
			l.expect("messages for the database and its tables", end.Messages, 1+l.BulkTables)
			return end.took
		})
	}
	return []Result{measure(inFile, atLeast(0.25)), measure(inKafka, Target{})}
}

// Of each round of events, 16 add a partition, 3 are commits, and 1 is DDL.
const mixedTables, mixedRound = 20, 20

func (l *lab) newPartitionedTables() []hmsclient.Table {
	m := l.logging()
	database := l.newDatabase(m, "mixed")
	for i := range mixedTables {
		table := newTable(database, i)
		table.PartitionKeys = []hmsclient.Field{{Name: "batch", Type: "string"}}
		l.must(m.CreateTable(table))
	}
	return l.storedTables(m, database, mixedTables)
}

func (l *lab) writeMixedEvents(tables []hmsclient.Table) {
	m := l.logging()
	for i := range l.MixedEvents {
		round, step := i/mixedRound, i%mixedRound
		switch table := &tables[(round+step)%len(tables)]; {
		case step%6 == 5:
			commit(table, i)
			l.alter(m, *table)
		case step > 0:
			l.must(m.AddPartitions(table.Database, table.Name, []hmsclient.Partition{{Values: []string{strconv.Itoa(i)}}}))
		case round%2 == 0:
			l.must(m.CreateTable(newTable(table.Database, len(tables)+i)))
		default:
			table.Parameters["comment"] = "Revision " + strconv.Itoa(i)
			l.alter(m, *table)
		}
	}
}

func (l *lab) mixedCatchUp() []Result {
	tables := l.newPartitionedTables()
	var behind []*bridge
	for range l.QuickRepeats + 1 {
		b := l.topicBridge(l.logging().URI, inFile).following(tables[0].Database)
		b.run("run", "--once")
		behind = append(behind, b)
	}
	after := l.currentEvent()
	l.writeMixedEvents(tables)

	result := Result{Work: fmt.Sprintf("Catch-up on %s events: 80%% partition, 15%% statistics, 5%% DDL", grouped(l.MixedEvents)), Target: atLeast(0.6)}
	return []Result{l.beside(result, l.QuickRepeats, l.MixedEvents, func() { l.fetchEvents(after, l.MixedEvents) }, func() time.Duration {
		b := behind[0]
		behind = behind[1:]
		defer b.dropTopic()
		end := b.run("run", "--once")
		l.expect("events", end.Events, l.MixedEvents)
		if ddl := l.MixedEvents / mixedRound; end.Messages < ddl || end.Messages > ddl+mixedTables {
			l.t.Fatalf("%d messages for %d changes and the statistics of %d tables", end.Messages, ddl, mixedTables)
		}
		return end.took
	})}
}

func (l *lab) snapshot() []Result {
	database := l.bulk().database
	readTables := func(client *hmsclient.Client) {
		ctx := context.Background()
		names, err := client.TableNames(ctx, hmsclient.DefaultCatalog, database)
		l.must(err)
		var read atomic.Int64
		var readers errgroup.Group
		readers.SetLimit(tableReaders)
		for page := range slices.Chunk(names, tablePage) {
			readers.Go(func() error {
				tables, err := client.Tables(ctx, hmsclient.DefaultCatalog, database, page)
				read.Add(int64(len(tables)))
				return err
			})
		}
		l.must(readers.Wait())
		l.expect("tables read", int(read.Load()), l.BulkTables)
	}
	result := Result{Work: fmt.Sprintf("Snapshot of %s tables to Kafka, unpaced", grouped(l.BulkTables)), Target: atLeast(0.8)}
	return []Result{l.beside(result, l.SlowRepeats, l.BulkTables, func() { l.read(readTables) }, func() time.Duration {
		b := l.topicBridge(l.logging().URI, inFile).following(database)
		defer b.dropTopic()
		end := b.run("run", "--once")
		l.expect("messages for the database and its tables", end.Messages, 1+l.BulkTables)
		return end.took
	})}
}
