package bridge

import (
	"context"
	"strings"
	"time"
)

// trustedAhead is shorter than any restore, which need not cut the connection.
const trustedAhead = 500 * time.Millisecond

// pageAhead is the log's next page, which the metastore serves while the writer
// delivers the last. It is only a cache: where in doubt, the page is read again.
type pageAhead struct {
	after  int64
	asked  time.Time
	cancel context.CancelFunc
	// rows gets nil if the read fails.
	rows chan []logRow
}

// readAhead starts on the page that follows an id. Hive 2.3's rows can still
// change there, and are read when they are needed.
func (b *Bridge) readAhead(ctx context.Context, reached, head int64) {
	if reached >= head || b.cursor.unordered() {
		return
	}
	ahead := &pageAhead{after: reached - 1, asked: time.Now(), rows: make(chan []logRow, 1)}
	ctx, ahead.cancel = context.WithCancel(ctx)
	b.cursor.ahead = ahead
	go func() {
		page, _ := b.metastore.Events(ctx, ahead.after, b.PageSize+1)
		ahead.rows <- appendRows(nil, page)
	}()
}

// takeAhead waits for the page, and returns it if it goes on from the position.
func (b *Bridge) takeAhead(ctx context.Context) []logRow {
	ahead := b.cursor.ahead
	if ahead == nil {
		return nil
	}
	b.cursor.ahead = nil
	defer ahead.cancel()
	rows := <-ahead.rows
	if len(rows) == 0 || ahead.after != b.windowStart() || rows[len(rows)-1].ID <= b.position.EventID {
		return nil
	}
	if time.Since(ahead.asked) > trustedAhead && !b.stillLogged(ctx, rows[len(rows)-1]) {
		return nil
	}
	return rows
}

func (b *Bridge) stillLogged(ctx context.Context, row logRow) bool {
	page, _ := b.metastore.Events(ctx, row.ID-1, 1)
	return len(page) > 0 && newLogRow(page[0]).key() == row.key()
}

func (b *Bridge) dropAhead() {
	if ahead := b.cursor.ahead; ahead != nil {
		b.cursor.ahead = nil
		ahead.cancel()
		<-ahead.rows
	}
}

// These bound the memory of what is decoded and not yet applied.
const (
	decodedAhead      = 32
	maxAheadEventSize = 64 << 10
	// A gzip event can unpack to several hundred times its size.
	maxAheadGzipSize = 4 << 10
)

func isSmall(row logRow) bool {
	if strings.HasPrefix(row.Format, "gzip") {
		return len(row.Message) <= maxAheadGzipSize
	}
	return len(row.Message) <= maxAheadEventSize
}

// decodeAhead decodes rows on a core beside the writer's. next gives them in order.
func (b *Bridge) decodeAhead(rows []logRow) (next func() logged, stop func()) {
	entries, stopped := make(chan logged, decodedAhead), make(chan struct{})
	go func() {
		for _, row := range rows {
			if !isSmall(row) {
				continue
			}
			select {
			case entries <- b.decode(row.Event):
			case <-stopped:
				return
			}
		}
	}()
	given := 0
	return func() logged {
		row := rows[given]
		if given++; isSmall(row) {
			return <-entries
		}
		return b.decode(row.Event)
	}, func() { close(stopped) }
}
