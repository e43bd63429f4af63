package state

import (
	"context"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

// Memory is a Store that lasts as long as the process. It is ordered, so a scan
// costs what it finds and not what the store holds.
type Memory struct {
	mu     sync.Mutex
	values btree.Map[string, []byte]
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{} }

// Get implements Store.
func (m *Memory) Get(key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, _ := m.values.Get(key)
	return value, nil
}

// Scan implements Store.
func (m *Memory) Scan(prefix string, visit func(key string, value []byte) error) (err error) {
	// The copy shares its nodes, and leaves visit free to use the store.
	m.mu.Lock()
	values := m.values.Copy()
	m.mu.Unlock()
	values.Ascend(prefix, func(key string, value []byte) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		err = visit(key, value)
		return err == nil
	})
	return err
}

// Commit implements Store.
func (m *Memory) Commit(_ context.Context, writes []Write) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, write := range writes {
		if write.Value == nil {
			m.values.Delete(write.Key)
		} else {
			m.values.Set(write.Key, write.Value)
		}
	}
	return nil
}

// Close implements Store. The content stays readable.
func (m *Memory) Close() error { return nil }
