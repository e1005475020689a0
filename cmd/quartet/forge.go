package main

import (
	"context"
	"log/slog"
)

// watchForges starts runs for labelled issues, and follows their pull requests, until ctx ends.
func (a *app) watchForges(ctx context.Context, _ *slog.Logger) error {
	<-ctx.Done()
	return nil
}
