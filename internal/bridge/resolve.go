package bridge

import (
	"context"
	"maps"
	"slices"

	"github.com/hmsbridge/hmsbridge/events"
	"github.com/hmsbridge/hmsbridge/hmsclient"
)

// relocation is a rename that no event showed.
type relocation struct{ from, to events.Name }

// resolve deals with what only the whole scope can tell: which of the records that
// no live table accounts for were renamed, and which are gone.
func (p *pass) resolve() error {
	var moves []*relocation
	var goneTables, goneDatabases []events.Name
	err := p.look(func() {
		vanished := slices.DeleteFunc(p.unaccounted(p.b.ledger.Tables.NamesExcept, false), p.isBackOnRecord)
		goneDatabases = p.unaccounted(p.b.ledger.Databases.NamesExcept, true)
		moves = p.match(vanished)
		goneTables = p.gone(vanished, moves)
		if !p.isSure() {
			p.putOff(slices.Concat(goneTables, goneDatabases), moves)
			goneTables, goneDatabases = nil, nil
		}
	})
	if err != nil {
		return err
	}
	// Deletes come first, so that a table that was dropped and made again needs no parking.
	if err := p.delete(goneTables); err != nil {
		return err
	}
	err = paced(p, moves, func(ctx context.Context, move *relocation) error { return p.relocate(ctx, move, moves) })
	if err != nil {
		return err
	}
	if err := p.scan(slices.Collect(maps.Keys(p.postponed)), false); err != nil {
		return err
	}
	return p.delete(goneDatabases)
}

// isBackOnRecord reports whether the other pass has since published a postponed table.
func (p *pass) isBackOnRecord(name events.Name) bool {
	ids, isPostponed := p.postponed[name]
	if !isPostponed {
		return false
	}
	record, _ := p.b.ledger.Tables.Get(name)
	return record.Fingerprint != "" && (identityOf(record) == ids.likely || identityOf(record) == ids.certain)
}

// isSure reports whether the pass has seen every name that a vanished table could have gone to.
func (p *pass) isSure() bool {
	return len(p.failures) == 0 && len(p.handedOver) == 0 && (p.isFull() || !p.b.inDoubt())
}

// unaccounted lists the scope's tables or databases that are on record and were not found alive.
func (p *pass) unaccounted(onRecord func(leaveOut func(events.Name) bool) []events.Name, databases bool) []events.Name {
	b := p.b
	isAccounted := func(name events.Name) bool {
		return p.settled[name] || (!b.Repair.Prune && !b.Filter.Match(name.Unparked()))
	}
	var names []events.Name
	if p.isFull() {
		names = onRecord(isAccounted)
	}
	for name := range p.marks {
		switch {
		case !name.IsDatabase():
			if !databases && b.ledger.Tables.Has(name) {
				names = append(names, name)
			}
		case databases && b.ledger.Databases.Has(name):
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(sorted(names), isAccounted)
}

// match pairs vanished tables with postponed ones: by id or, if the pass is sure,
// where create time and column list fit exactly one of each.
func (p *pass) match(vanished []events.Name) []*relocation {
	b := p.b
	lost, found := map[identity][]events.Name{}, map[identity]int{}
	for _, name := range vanished {
		if record, _ := b.ledger.Tables.Get(name); record.CreateTime != 0 {
			lost[identityOf(record)] = append(lost[identityOf(record)], name)
		}
	}
	maps.DeleteFunc(p.postponed, func(name events.Name, _ identities) bool { return p.skips(name) })
	for _, ids := range p.postponed {
		found[ids.likely]++
	}
	var moves []*relocation
	for _, name := range sortedKeys(p.postponed) {
		ids := p.postponed[name]
		former := b.namesByIdentity[ids.certain]
		if likely := lost[ids.likely]; len(former) == 0 && found[ids.likely] == 1 && len(likely) == 1 && p.isSure() {
			// A name and a create time count for more than a twin's columns, unless the name has another taker.
			here, _ := b.ledger.Tables.Get(name)
			there, _ := b.ledger.Tables.Get(likely[0])
			tenant, isLet := p.postponed[likely[0]]
			stayedHere := isReshaped(here, ids) && found[identityOf(here)] == 0
			stayedThere := isLet && isReshaped(there, tenant) && len(lost[tenant.likely]) == 0
			if !stayedHere && !stayedThere {
				former = likely
			}
		}
		if len(former) == 1 && former[0] != name {
			moves = append(moves, &relocation{from: former[0], to: name})
		}
	}
	return moves
}

// gone returns the vanished tables that no move accounts for. One that is adopted
// or only reshaped, and whose name is alive, is taken for that table.
func (p *pass) gone(vanished []events.Name, moves []*relocation) []events.Name {
	leaving, arriving := map[events.Name]bool{}, map[events.Name]bool{}
	for _, move := range moves {
		leaving[move.from], arriving[move.to] = true, true
	}
	return slices.DeleteFunc(vanished, func(name events.Name) bool {
		record, _ := p.b.ledger.Tables.Get(name)
		return leaving[name] || (p.isPostponed(name) && !arriving[name] && (record.Adopted || isReshaped(record, p.postponed[name])))
	})
}

// putOff leaves to a later pass the names that this one cannot decide.
func (p *pass) putOff(undecided []events.Name, moves []*relocation) {
	moving := map[events.Name]bool{}
	for _, move := range moves {
		moving[move.to] = true
	}
	for name, ids := range p.postponed {
		if !moving[name] && p.mayBeOnRecord(ids) {
			delete(p.postponed, name)
			undecided = append(undecided, name)
		}
	}
	if len(p.failures) > 0 {
		return // the whole pass is tried again
	}
	for _, name := range undecided {
		if !p.isFull() && p.b.inDoubt() {
			p.b.markForRetry("it waits for the full repair", name)
		} else {
			p.b.putMark("other changes overtook its repair", name)
			for _, other := range without(p.b.repairs.passes, []*pass{p}) {
				other.handedOver[name] = true
			}
		}
	}
}

func (p *pass) relocate(ctx context.Context, move *relocation, all []*relocation) error {
	b := p.b
	ids := p.postponed[move.to]
	record, isKnown := b.ledger.Tables.Get(move.from)
	if key := identityOf(record); !isKnown || (key != ids.certain && key != ids.likely) || p.settled[move.from] || p.skips(move.to) {
		b.mark("it changed during its repair", move.from, move.to)
		return nil
	}
	if len(record.PresumedRenames) > 0 {
		b.remember(move.from, confirmed(record))
	}
	parked, err := b.vacate(ctx, hmsclient.Event{}, move.to)
	if err != nil {
		return err
	}
	for _, other := range all {
		if other.from == move.to {
			other.from = parked
		}
	}
	return b.move(ctx, hmsclient.Event{}, move.from, move.to)
}
