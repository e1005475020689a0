package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"quartet/events"
)

// Newest returns the run that came into the store last, without listing the others, or ErrNotFound.
func (s *Store) Newest(ctx context.Context) (string, error) {
	msg, err := s.ask(ctx, LogStream, server.JSApiMsgGetRequest{LastFor: events.TypeFilter(new(events.RunStarted).Type())})
	if err != nil {
		return "", fmt.Errorf("find the newest run: %w", err)
	}
	return events.RunOf(msg.Subject), nil
}

// Dormant reports whether no pool has been told of a run, because all of it was copied here.
// Its open steps then have no jobs, and it takes a run.resumed to request them again.
func (s *Store) Dormant(ctx context.Context, run string) (bool, error) {
	if err := checkToken("run id", run); err != nil {
		return false, err
	}
	wakings := strings.TrimSuffix(events.RunFilter(run), ">") + "run.*.*." + string(events.Coordinator)
	_, err := s.ask(ctx, LogStream, server.JSApiMsgGetRequest{LastFor: wakings})
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return false, err
}
