package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/view"
)

func (a *app) lsCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List runs, newest first",
		Args:  exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := a.connect(ctx); err != nil {
				return err
			}
			ids, err := a.store.Runs(ctx)
			if err != nil {
				return err
			}
			slices.Reverse(ids)
			if limit > 0 {
				ids = ids[:min(limit, len(ids))]
			}
			runs := make([]flow.Overview, len(ids))
			for i, id := range ids {
				run, err := journal.Load(ctx, a.store, id)
				if err != nil {
					return err
				}
				runs[i] = journal.View(run, (*flow.State).Overview)
			}
			return a.print(runs, func() string { return runTable(runs) })
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 0, "list only the newest `N` runs")
	return cmd
}

func runTable(runs []flow.Overview) string {
	if len(runs) == 0 {
		return "There are no runs yet. Try `quartet demo`.\n"
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTATUS\tSTARTED\tCOST\tTITLE")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", run.Run, cmp.Or(string(run.Outcome), string(run.Status)),
			run.Started.Local().Format(time.DateTime), view.Cost(run.Usage), view.Short(run.Title, 60))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return out.String()
}
