package bridge

import (
	"context"
	"slices"
	"time"

	"github.com/hmsbridge/hmsbridge/events"
	"github.com/hmsbridge/hmsbridge/hmsclient"
	"github.com/hmsbridge/hmsbridge/internal/state"
)

// deferrals orders the ledger's deferred statistics by when they are due.
type deferrals struct {
	due map[events.Name]time.Time
	// queue may still hold entries that were cancelled.
	queue []deferral
}

type deferral struct {
	name events.Name
	due  time.Time
}

func (b *Bridge) loadDeferrals() {
	d := deferrals{due: map[events.Name]time.Time{}}
	latest := time.Now().Add(b.StatisticsInterval)
	b.ledger.Deferred.Each(func(name events.Name, waiting state.Statistics) {
		if waiting.Due.After(latest) {
			waiting.Due = latest
		}
		d.due[name], d.queue = waiting.Due, append(d.queue, deferral{name, waiting.Due})
	})
	slices.SortStableFunc(d.queue, func(a, b deferral) int { return a.due.Compare(b.due) })
	b.deferred = d
}

// deferStatistics notes the statistics of a table that is otherwise as published.
// The first change sets the time, so a table sends at most once an interval.
func (b *Bridge) deferStatistics(table events.Table, published, current events.Fingerprint) {
	if published == current {
		b.cancelStatistics(table.Name)
		return
	}
	due, isWaiting := b.deferred.due[table.Name]
	if !isWaiting {
		due = time.Now().Add(b.StatisticsInterval)
		b.deferred.due[table.Name], b.deferred.queue = due, append(b.deferred.queue, deferral{table.Name, due})
	}
	b.ledger.Deferred.Put(table.Name, state.Statistics{
		Fingerprint: current, Parameters: table.Parameters, LastAccessTime: table.LastAccessTime, Due: due.UTC(),
	})
}

// deferBesideBatch defers an alter, and says so, if it changes only the statistics
// of a table as the batch leaves it. That sends nothing, so the batch can stay open:
// should the sink refuse the table, its repair brings the statistics too.
func (b *Bridge) deferBesideBatch(entry logged) bool {
	if entry.Kind != events.AlterTable || entry.unordered || entry.Before.Fingerprint() != entry.After.Fingerprint() {
		return false
	}
	known, _ := b.ledger.Tables.Get(entry.Name)
	record := b.tableRecord(*entry.After, known)
	statistics := record.Statistics
	record.Statistics, record.SentAt = known.Statistics, known.SentAt
	if !b.ledger.Tables.Holds(entry.Name, record) {
		return false
	}
	b.settle(entry.Name)
	b.deferStatistics(*entry.After, known.Statistics, statistics)
	return true
}

func (b *Bridge) cancelStatistics(name events.Name) {
	if _, isWaiting := b.deferred.due[name]; isWaiting {
		delete(b.deferred.due, name)
		b.ledger.Deferred.Delete(name)
	}
}

// sendStatistics sends one batch of what is due at the given time.
func (b *Bridge) sendStatistics(ctx context.Context, at time.Time) error {
	d, sent := &b.deferred, 0
	for len(d.queue) > 0 && !d.queue[0].due.After(at) && sent < b.BatchSize {
		next := d.queue[0]
		d.queue = d.queue[1:]
		if due, isWaiting := d.due[next.name]; !isWaiting || !due.Equal(next.due) {
			continue
		}
		sent++
		waiting, _ := b.ledger.Deferred.Get(next.name)
		if b.Filter.Match(next.name) {
			table := events.Table{Parameters: waiting.Parameters, LastAccessTime: waiting.LastAccessTime}
			if err := b.send(ctx, hmsclient.Event{}, action{Do: putStatistics, Name: next.name, Table: &table}); err != nil {
				return err
			}
			record, _ := b.ledger.Tables.Get(next.name)
			record.Statistics = waiting.Fingerprint
			b.remember(next.name, record)
		}
		b.cancelStatistics(next.name)
	}
	if sent == 0 {
		return nil
	}
	return b.commit(ctx)
}

// sendAllStatistics is for the end of a run that is not meant to last.
func (b *Bridge) sendAllStatistics(ctx context.Context) error {
	for len(b.deferred.queue) > 0 {
		if err := b.sendStatistics(ctx, b.deferred.queue[len(b.deferred.queue)-1].due.Add(b.StatisticsInterval)); err != nil {
			return err
		}
	}
	return b.commit(ctx)
}
