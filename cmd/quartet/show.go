package main

import (
	"github.com/spf13/cobra"

	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/view"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show RUN",
		Short:             "Show a run's result, or how it stands",
		Args:              exactly(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.load(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			result := journal.View(run, (*flow.State).Result)
			return a.print(result, func() string { return view.Summary(result, true) })
		},
	}
}
