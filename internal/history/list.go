package history

import (
	"context"
	"errors"
	"slices"

	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/store"
)

// Page is a stretch of the list of runs. The zero Page is all of it.
type Page struct {
	// Before is the last run of the page before.
	Before string
	// Limit is the most runs to return.
	Limit int
}

// List returns a page of runs, newest first.
func List(ctx context.Context, s *store.Store, page Page) ([]flow.Overview, error) {
	ids, err := s.Runs(ctx)
	if err != nil {
		return nil, err
	}
	if page.Before != "" {
		end, _ := slices.BinarySearch(ids, page.Before)
		ids = ids[:end]
	}
	runs := []flow.Overview{}
	for _, id := range slices.Backward(ids) {
		state, err := At(ctx, s, id, Latest)
		if errors.Is(err, journal.ErrNoRun) || err == nil && Unborn(state) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if runs = append(runs, state.Overview()); len(runs) == page.Limit {
			break
		}
	}
	return runs, nil
}
