package bridge

import "context"

// pageAhead is the log's next page, which the metastore serves while the writer
// delivers the last. It is only a cache: where in doubt, the page is read again.
type pageAhead struct {
	after  int64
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
	ahead := &pageAhead{after: reached - 1, rows: make(chan []logRow, 1)}
	ctx, ahead.cancel = context.WithCancel(ctx)
	b.cursor.ahead = ahead
	go func() {
		page, _ := b.metastore.Events(ctx, ahead.after, b.PageSize+1)
		ahead.rows <- appendRows(nil, page)
	}()
}

// takeAhead waits for the page, and returns it if it goes on from the position.
func (b *Bridge) takeAhead() []logRow {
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
	return rows
}

func (b *Bridge) dropAhead() {
	if ahead := b.cursor.ahead; ahead != nil {
		ahead.cancel()
		b.takeAhead()
	}
}

// These bound the memory of what is decoded and not yet applied.
const (
	decodedAhead      = 32
	maxAheadEventSize = 64 << 10
)

// decodeAhead decodes rows on a core beside the writer's. next gives them in order.
func (b *Bridge) decodeAhead(rows []logRow) (next func() logged, stop func()) {
	isSmall := func(row logRow) bool { return len(row.Message) <= maxAheadEventSize }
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
