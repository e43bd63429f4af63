package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hmsbridge/hmsbridge/internal/state"
)

// follow is the writer's loop.
func (b *Bridge) follow(ctx context.Context) error {
	defer b.stopPasses()
	defer b.dropAhead()
	// Once stops at the id it found first, or a busy metastore would keep it for ever.
	var goal watermark
	for {
		if err := b.sitOutPause(ctx); err != nil {
			return err
		}
		b.readFeeds(ctx)
		if err := b.poll(ctx); err != nil {
			return err
		}
		if err := b.applyFeeds(ctx); err != nil {
			return err
		}
		if err := b.runJob(ctx); err != nil {
			return err
		}
		if err := b.sendStatistics(ctx, time.Now()); err != nil {
			return err
		}
		if err := b.startPasses(ctx); err != nil {
			return err
		}
		if goal.reachedBy(b) && b.Once && len(b.repairs.passes) == 0 && b.feedsAreAtEnd() {
			return errors.Join(b.finishLineage(ctx), b.sendAllStatistics(ctx), b.unfinishedRepairs())
		}
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
}

// watermark is the current id as of the first poll after it was made.
type watermark struct {
	id  int64
	set bool
}

func (w *watermark) reachedBy(b *Bridge) bool {
	if !w.set || b.cursor.head < w.id {
		w.id, w.set = b.cursor.head, true
	}
	return b.position.EventID >= w.id
}

// wait returns when there is reason to poll.
func (b *Bridge) wait(ctx context.Context) error {
	if orders := b.Monitor.Orders(); len(orders) > 0 {
		select {
		case order := <-orders:
			return b.obey(ctx, order)
		default: // dropped by a change of role
		}
	}
	if b.repairs.job != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if (!b.cursor.drained || b.feedHasMore()) && len(b.repairs.jobs)+len(b.repairs.ended) == 0 {
		return nil
	}
	if len(b.repairs.ended) > 0 {
		// First, since the other pass's job may depend on what this one achieved.
		return b.endPass(ctx, <-b.repairs.ended)
	}
	timer := time.NewTimer(b.PollInterval)
	defer timer.Stop()
	select {
	case b.repairs.job = <-b.repairs.jobs:
		// A late row does not move the current id, and the job's read may have seen its change.
		b.cursor.drained = b.cursor.drained && !b.cursor.unordered()
	case p := <-b.repairs.ended:
		return b.endPass(ctx, p)
	case order := <-b.Monitor.Orders():
		return b.obey(ctx, order)
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// poll applies one page of the log.
func (b *Bridge) poll(ctx context.Context) error {
	page, err := b.awaitPage(ctx)
	if err != nil {
		return err
	}
	if page.restart != nil {
		b.noteGap(fmt.Sprintf("the log no longer holds event %d as it was read: the metastore was restored or replaced", b.position.EventID))
		if b.cursor.stranger {
			b.acceptStranger()
		}
		b.position = *page.restart
		return b.commit(ctx)
	}
	if len(page.rows) == 0 && page.missingThrough == 0 {
		return nil
	}
	nextDecoded, stopDecoding := b.decodeAhead(page.rows)
	defer stopDecoding()
	for rows := page.rows; len(rows) > 0; {
		id, count := rows[0].ID, 1
		for count < len(rows) && rows[count].ID == id {
			count++
		}
		if id > b.position.EventID+1 {
			b.noteMissingThrough(id - 1)
		}
		if err := b.applyID(ctx, rows[:count], nextDecoded); err != nil {
			return err
		}
		rows = rows[count:]
	}
	if page.missingThrough > 0 {
		b.noteMissingThrough(page.missingThrough)
		b.position.EventID = page.missingThrough
	}
	return b.commit(ctx)
}

func (b *Bridge) noteMissingThrough(last int64) {
	b.noteGap(fmt.Sprintf("events %d to %d are missing from the log, most likely trimmed before they were read", b.position.EventID+1, last))
}

func (b *Bridge) noteGap(reason string) {
	b.counts.Gaps++
	b.Log.Warn().Msg(reason + "; a repair will close the gap")
	b.requestRepair(state.Repair{Reason: reason, Missed: true})
}
