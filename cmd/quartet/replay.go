package main

import (
	"github.com/spf13/cobra"

	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/view"
	"quartet/store"
)

func (a *app) replayCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "replay RUN",
		Short:             "Print a run's timeline",
		Args:              exactly(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			var state flow.State
			err = a.store.Read(cmd.Context(), id, store.Cursor{}, func(e events.Event, _ store.Cursor) error {
				if err := flow.Evolve(&state, e); err != nil {
					return err
				}
				return a.print(e, func() string { return view.Line(&state, e) + "\n" })
			})
			if err == nil && state.Started == nil {
				return noRun(args[0])
			}
			return err
		},
	}
}
