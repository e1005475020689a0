package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/view"
	"quartet/internal/workspace"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "diff RUN",
		Short:             "Show a run's changes, delivered or not",
		Args:              exactly(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			run, err := a.load(ctx, args[0])
			if err != nil {
				return err
			}
			base := journal.View(run, func(s *flow.State) events.Base { return s.Started.Base })
			trees, err := a.office.Host.Trees(ctx, base, run)
			if err != nil {
				return err
			}
			defer trees.Close()
			from, to := base.Tree, journal.View(run, (*flow.State).Tree)
			if !a.json && !term.IsTerminal(int(os.Stdout.Fd())) {
				return trees.Diff(ctx, os.Stdout, from, to, workspace.DiffOptions{Binary: true})
			}
			var patch strings.Builder
			if err := trees.Diff(ctx, &patch, from, to, workspace.DiffOptions{}); err != nil {
				return err
			}
			return a.print(struct {
				From string `json:"from"`
				To   string `json:"to"`
				Diff string `json:"diff"`
			}{from, to, patch.String()}, func() string { return view.Text(patch.String()) })
		},
	}
}
