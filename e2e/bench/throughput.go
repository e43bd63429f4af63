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

// beside times a loop and the bridge in turns, after rounds that warm the servers.
func (l *lab) beside(result Result, warmRounds, repeats, items int, loop func(), bridge func() time.Duration) Result {
	result.Unit, result.Beside = "/s", readLoop
	for repeat := range warmRounds + repeats {
		var ours, theirs time.Duration
		inTurns(repeat, func() { theirs = timed(loop) }, func() { ours = bridge() })
		if repeat >= warmRounds {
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

// stoppedBridges have published a database and gone down, one for each round of a catch-up.
func (l *lab) stoppedBridges(database string, state store) []*bridge {
	bridges := make([]*bridge, l.WarmRounds+l.QuickRepeats)
	for i := range bridges {
		bridges[i] = l.topicBridge(l.logging().URI, state).following(database)
		bridges[i].run("run", "--once")
	}
	return bridges
}

// catchUp times the bridges on the last count events, which must become from least to most messages.
func (l *lab) catchUp(result Result, bridges []*bridge, count, least, most int) Result {
	after := l.currentEvent() - int64(count)
	return l.beside(result, l.WarmRounds, l.QuickRepeats, count, func() { l.fetchEvents(after, count) }, func() time.Duration {
		b := bridges[0]
		bridges = bridges[1:]
		defer b.dropTopic()
		end := b.run("run", "--once")
		l.expect("events", end.Events, count)
		if end.Messages < least || end.Messages > most {
			l.t.Fatalf("%d messages, where %d to %d were expected", end.Messages, least, most)
		}
		return end.took
	})
}

func (l *lab) createCatchUp() []Result {
	count, database := l.BulkTables, l.newDatabase(l.logging(), "bulk")
	withFile, withKafka := l.stoppedBridges(database, inFile), l.stoppedBridges(database, inKafka)
	l.createTables(l.logging(), database, count)
	l.bulk = func() string { return database }
	work := fmt.Sprintf("Catch-up on %s create events, ", grouped(count))
	return []Result{
		l.catchUp(Result{Work: work + string(inFile), Target: atLeast(0.25)}, withFile, count, count, count),
		l.catchUp(Result{Work: work + string(inKafka)}, withKafka, count, count, count),
	}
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
	bridges := l.stoppedBridges(tables[0].Database, inFile)
	l.writeMixedEvents(tables)
	result := Result{Work: fmt.Sprintf("Catch-up on %s events: 80%% partition, 15%% statistics, 5%% DDL", grouped(l.MixedEvents)), Target: atLeast(0.6)}
	// As it ends, a bridge sends the statistics that no DDL has taken along.
	ddl := l.MixedEvents / mixedRound
	return []Result{l.catchUp(result, bridges, l.MixedEvents, ddl, ddl+mixedTables)}
}

func (l *lab) snapshot() []Result {
	database := l.bulk()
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
	return []Result{l.beside(result, min(2, l.WarmRounds), l.QuickRepeats, l.BulkTables, func() { l.read(readTables) }, func() time.Duration {
		b := l.topicBridge(l.logging().URI, inFile).following(database)
		defer b.dropTopic()
		end := b.run("run", "--once")
		l.expect("messages for the database and its tables", end.Messages, 1+l.BulkTables)
		return end.took
	})}
}
