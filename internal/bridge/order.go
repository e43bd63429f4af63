package bridge

import (
	"context"
	"slices"

	"github.com/hmsbridge/hmsbridge/events"
	"github.com/hmsbridge/hmsbridge/internal/state"
)

// applyID applies the rows that share one event id. On Hive 2.3 there can be
// several, in no order, and they can appear after rows with higher ids.
func (b *Bridge) applyID(ctx context.Context, rows []logRow, nextDecoded func() logged) error {
	late := rows[0].ID <= b.position.EventID
	group := make([]logged, len(rows))
	for i := range rows {
		group[i] = nextDecoded()
	}
	for i, entry := range group {
		entry.unordered = late || slices.ContainsFunc(group[:i], entry.clashes) || slices.ContainsFunc(group[i+1:], entry.clashes)
		if err := b.apply(ctx, entry); err != nil {
			return err
		}
		b.passRow(rows[i])
	}
	return nil
}

// clashes reports whether the order of two changes matters.
func (l logged) clashes(other logged) bool {
	if l.Kind == events.Passed || other.Kind == events.Passed {
		return false
	}
	dropsDatabase := l.Kind == events.DropDatabase || other.Kind == events.DropDatabase
	return slices.ContainsFunc(l.names(), func(name events.Name) bool {
		return slices.ContainsFunc(other.names(), func(otherName events.Name) bool {
			return name == otherName || (dropsDatabase && name.Database == otherName.Database)
		})
	})
}

// applyUnordered leaves a change to repair, but for its renames: repair could not
// tell those, and they do no harm where the record is that very table.
func (b *Bridge) applyUnordered(ctx context.Context, entry logged) error {
	names := entry.names()
	b.mark("its events came out of order", names...)
	if entry.Kind != events.AlterTable || !b.Filter.Match(entry.Name) {
		return nil
	}
	known, isKnown := b.ledger.Tables.Get(names[0])
	u := update{cause: entry.event, before: entry.Before, table: *entry.After}
	if twins := b.namesByIdentity[identitiesOf(*entry.Before).likely]; !isKnown && len(twins) == 1 && b.mayHaveLeft(twins[0]) {
		b.mark("it may have been renamed unseen", twins[0])
		b.trail(twins[0], u)
	}
	if !isKnown || !isSameTable(known, *entry.Before) || (len(names) > 1 && b.ledger.Tables.Has(entry.Name)) {
		return nil
	}
	return b.publishRenames(ctx, u)
}

// follows reports whether a table change starts from what was last published.
// When Hive 2.3's counter falls back, ids rise in another order than commits.
func (b *Bridge) follows(entry logged, known state.Table, isKnown bool) bool {
	switch entry.Kind {
	case events.CreateTable:
		return !isKnown
	case events.AlterTable:
		return known.Fingerprint == b.tableRecord(*entry.Before, known).Fingerprint
	}
	return isKnown
}
