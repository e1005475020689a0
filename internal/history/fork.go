package history

import (
	"context"
	"fmt"

	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/store"
)

// Fork starts a new run from a copy of another, up to and including the event at. A foreground
// fork has a pool of its own, which the caller must serve; any other is for the shared pool.
// The caller checks the overrides, and redacts the note.
//
// Only the last event, run.forked, names a pool. Until it lands the copy is Unborn.
func Fork(ctx context.Context, s *store.Store, run string, at int, foreground bool, resumed events.RunResumed) (*journal.Run, error) {
	origin, err := At(ctx, s, run, at)
	if err != nil {
		return nil, err
	}
	id := events.NewID()
	var end store.Cursor
	_, err = Walk(ctx, s, run, origin.Seq, func(_ *flow.State, e events.Event) (err error) {
		e.Run, e.ID, e.Data = id, events.NewID(), withoutPool(e.Data)
		_, end, err = s.Append(ctx, end, e, events.NoPool)
		return err
	})
	forked := &events.RunForked{From: run, At: origin.Seq, Pool: events.SharedPool, RunResumed: resumed}
	if foreground {
		forked.Pool = events.Pool(id)
	}
	if err == nil {
		_, _, err = s.Append(ctx, end, events.New(id, forked), forked.Pool)
	}
	if err != nil {
		return nil, fmt.Errorf("fork run %s: %w", run, err)
	}
	return journal.Load(ctx, s, id)
}

// Unborn reports whether a run, read to its end, is the copy of a fork that is still being made
// or was cut short. It is in no list, and nothing that is appended to it starts any work.
func Unborn(s *flow.State) bool { return s.Pool == events.NoPool }

func withoutPool(data events.Data) events.Data {
	switch d := data.(type) {
	case *events.RunStarted:
		inherited := *d
		inherited.Pool = events.NoPool
		return &inherited
	case *events.RunForked:
		inherited := *d
		inherited.Pool = events.NoPool
		return &inherited
	default:
		return data
	}
}
