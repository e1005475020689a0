package journal

import (
	"slices"
	"sync"

	"quartet/internal/flow"
	"quartet/store"
)

// keptIdle is how many runs with no job in hand stay folded, so that their next job needs no replay.
const keptIdle = 256

// Cache shares one Run among the jobs of a process.
type Cache struct {
	store *store.Store

	mu   sync.Mutex
	runs map[string]*cached
	idle []*cached
}

type cached struct {
	*Run
	users int
}

// NewCache returns an empty cache.
func NewCache(s *store.Store) *Cache { return &Cache{store: s, runs: map[string]*cached{}} }

// Borrow returns a run, which may not have been read yet, and the function that gives it back.
func (c *Cache) Borrow(id string) (*Run, func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.runs[id]
	if entry == nil {
		entry = &cached{Run: New(c.store, id)}
		c.runs[id] = entry
	}
	entry.users++
	c.idle = slices.DeleteFunc(c.idle, func(other *cached) bool { return other == entry })
	return entry.Run, func() { c.giveBack(entry) }
}

func (c *Cache) giveBack(entry *cached) {
	finished := View(entry.Run, func(s *flow.State) bool { return s.Finished != nil })
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.users--; entry.users > 0 {
		return
	}
	if finished {
		delete(c.runs, entry.id)
		return
	}
	if c.idle = append(c.idle, entry); len(c.idle) > keptIdle {
		delete(c.runs, c.idle[0].id)
		c.idle = slices.Delete(c.idle, 0, 1)
	}
}
