// Package courier is the only actor that touches users' repositories and forges:
// it takes issues in, merges their work, and delivers it.
package courier

import (
	"context"
	"path/filepath"

	"quartet/actors"
	"quartet/events"
	"quartet/internal/config"
	"quartet/internal/desk"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/source"
	"quartet/store"
)

// Courier holds what intake and delivery share.
type Courier struct {
	Store    *store.Store
	Office   *desk.Office
	Operator *config.Operator
}

// Actor returns the courier as a service.
func (c *Courier) Actor() actors.Actor {
	return actors.AtDesk(events.Courier, c.Office, func(ctx context.Context, d *desk.Desk) (events.Report, error) {
		if d.Step.Task == events.TaskMerge {
			return merge(ctx, d)
		}
		return c.deliver(ctx, d)
	})
}

func (c *Courier) open(ctx context.Context, location string) (*source.Repo, error) {
	return source.Open(ctx, location, source.Options{CacheDir: filepath.Join(c.Operator.Home, "mirrors")})
}

// merge brings what has landed since an issue's base into its work.
func merge(ctx context.Context, d *desk.Desk) (events.Report, error) {
	head := journal.View(d.Log, func(s *flow.State) string { return s.Head })
	merged, err := d.Trees.Merge(ctx, d.Base, head, d.Tree)
	if err != nil {
		return events.Report{}, err
	}
	return events.Report{Merge: &merged}, nil
}
