package bridge

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"github.com/hmsbridge/hmsbridge/events"
)

const (
	// maxReportedFailures keeps the report of a pass that fails everywhere short.
	maxReportedFailures = 10
	// maxFailuresInARow ends the search for the table that spoils a page.
	maxFailuresInARow = 3
)

// tolerate notes a read that failed for good, which makes the pass incomplete.
// Other errors end it.
func (p *pass) tolerate(err error) error {
	if !errors.Is(err, errUnreadable) {
		return err
	}
	if len(p.failures) < maxReportedFailures {
		p.failures = append(p.failures, err)
	}
	return nil
}

// list returns the names that a full pass has to read.
func (p *pass) list() ([]events.Name, error) {
	var names []events.Name
	err := p.b.listDatabases(p.ctx, func(listed []events.Name, err error) (bool, error) {
		names = append(names, listed...)
		return true, p.tolerate(err)
	})
	if err = p.tolerate(err); err != nil || !p.request.FillOnly {
		return names, err
	}
	return names, p.look(func() {
		names = slices.DeleteFunc(names, func(name events.Name) bool {
			record, isKnown := p.b.ledger.Tables.Get(name)
			return isKnown && !record.IsView && !p.b.followsPartitions(name)
		})
	})
}

// listDatabases visits the in-scope names of each database, while visit wants more.
func (b *Bridge) listDatabases(ctx context.Context, visit func([]events.Name, error) (more bool, _ error)) error {
	databases, err := read(ctx, b, "the list of databases", func() ([]string, error) {
		return b.metastore.DatabaseNames(ctx, b.Decoder.Catalog)
	})
	if err != nil {
		return err
	}
	for _, database := range databases {
		names := []events.Name{{Database: strings.ToLower(database)}}
		if !b.Filter.Match(names[0]) {
			continue
		}
		tables, err := read(ctx, b, "the list of tables in "+database, func() ([]string, error) {
			return b.metastore.TableNames(ctx, b.Decoder.Catalog, database)
		})
		for _, table := range tables {
			if name := (events.Name{Database: names[0].Database, Table: strings.ToLower(table)}); b.Filter.Match(name) {
				names = append(names, name)
			}
		}
		if more, err := visit(names, err); err != nil || !more {
			return err
		}
	}
	return nil
}

// scanned is what one page of names turned out to be.
type scanned struct {
	names     int
	databases []events.Database
	tables    []events.Table
	failures  []error
}

// scan reads names and publishes what differs. In its first round, it postpones
// the tables whose identity is in question.
func (p *pass) scan(names []events.Name, firstRound bool) error {
	names = slices.DeleteFunc(names, func(name events.Name) bool { return !p.b.Filter.Match(name) })
	stage := ""
	if firstRound {
		if stage = "repair"; p.request.Reason == firstStart {
			stage = "snapshot"
		}
	}
	advance, end := p.progress(stage, len(names))
	defer end()

	for page := range p.readPages(pagesOf(names, p.b.Repair.PageSize)) {
		for _, err := range page.failures {
			if err := p.tolerate(err); err != nil {
				return err
			}
		}
		if err := p.compare(page, firstRound, advance); err != nil {
			return err
		}
	}
	return nil
}

// readPages yields pages in order. Each reader may be two ahead, so that none
// rests while another is slow or the last page is published.
func (p *pass) readPages(pages [][]events.Name) iter.Seq[scanned] {
	return func(yield func(scanned) bool) {
		ctx, cancel := context.WithCancel(p.ctx)
		var readers sync.WaitGroup
		defer readers.Wait()
		defer cancel()
		window := 2 * p.b.Repair.Readers
		reads := make(chan func(), window)
		defer close(reads)
		for range min(p.b.Repair.Readers, len(pages)) {
			readers.Go(func() {
				for read := range reads {
					read()
				}
			})
		}
		var ahead []chan scanned
		for len(pages)+len(ahead) > 0 {
			for ; len(pages) > 0 && len(ahead) < window; pages = pages[1:] {
				page, result := pages[0], make(chan scanned, 1)
				ahead = append(ahead, result)
				reads <- func() { result <- p.readPage(ctx, page) }
			}
			if !yield(<-ahead[0]) {
				return
			}
			ahead = ahead[1:]
		}
	}
}

func (p *pass) readPage(ctx context.Context, names []events.Name) scanned {
	b, page := p.b, scanned{names: len(names)}
	err := b.awaitReadRate(ctx, len(names))
	switch {
	case err != nil:
	case names[0].IsDatabase():
		var database events.Database
		var found bool
		if database, found, err = b.readDatabase(ctx, b.Decoder.Catalog, names[0].Database); found {
			page.databases = append(page.databases, database)
		}
	default:
		page.tables, err = b.readTables(ctx, b.Decoder.Catalog, names)
		if errors.Is(err, errUnreadable) && len(names) > 1 {
			return p.readOneByOne(ctx, names)
		}
	}
	if err != nil {
		page.failures = append(page.failures, err)
	}
	return page
}

// readOneByOne keeps a table that cannot be read from costing its neighbours.
func (p *pass) readOneByOne(ctx context.Context, names []events.Name) scanned {
	page, inARow := scanned{names: len(names)}, 0
	for i := 0; i < len(names) && inARow < maxFailuresInARow; i++ {
		one := p.readPage(ctx, names[i:i+1])
		page.tables, page.failures = append(page.tables, one.tables...), append(page.failures, one.failures...)
		if inARow++; len(one.failures) == 0 {
			inARow = 0
		}
	}
	return page
}

func newReadLimiter(options RepairOptions) *rate.Limiter {
	if options.ReadRate <= 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(options.ReadRate), options.PageSize)
}

func (b *Bridge) awaitReadRate(ctx context.Context, tables int) error {
	if b.readLimiter == nil {
		return nil
	}
	return b.readLimiter.WaitN(ctx, tables)
}
