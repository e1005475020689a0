package main

import (
	"context"
	"log/slog"
)

// watchForges starts runs for labelled issues, and follows their pull requests, until ctx ends.
func (a *app) watchForges(ctx context.Context, log *slog.Logger) error {
	return a.courier.Watch(ctx, log)
}
