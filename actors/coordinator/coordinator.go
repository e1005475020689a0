// Package coordinator appends what the rules decide. It has no model, no git and no leader:
// any number of coordinators may race, because each append is guarded.
package coordinator

import (
	"context"

	"quartet/actors"
	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/journal"
)

// New returns the coordinator.
func New() actors.Actor { return actors.Actor{Role: events.Coordinator, Act: act} }

func act(ctx context.Context, _ *actors.Worker, run *journal.Run, _ events.Event) error {
	for {
		decided, err := run.Record(ctx, func(s *flow.State) (events.Data, error) { return flow.Decide(s), nil })
		if !decided || err != nil {
			return err
		}
	}
}
