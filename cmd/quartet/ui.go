package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) uiCommands() []*cobra.Command { return nil }

// serveWeb serves the web page on an address until ctx ends.
func (a *app) serveWeb(ctx context.Context, _ string) error {
	<-ctx.Done()
	return nil
}
