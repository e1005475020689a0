package main

import (
	"context"

	"github.com/spf13/cobra"

	"quartet/events"
)

func (a *app) serveCommand() *cobra.Command {
	s := service{roles: events.Roles()}
	var web string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run every service and the web page, and take published issues",
		Long: "Serve the issues that `quartet submit` hands over, and those published to " + events.SubjectIssues + ".\n" +
			"NATS is embedded, unless QUARTET_NATS_URL or the settings name an outside server.\n" +
			"At SIGTERM or Ctrl-C, each step is handed over at its next tool boundary. A second signal ends it at once.",
		Args: exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.configure(); err != nil {
				return err
			}
			if a.operator.NATS.URL != "" && !cmd.Flags().Changed("listen") {
				s.listen = ""
			}
			if web == "" {
				return a.runService(cmd.Context(), s)
			}
			return a.runService(cmd.Context(), s, func(ctx context.Context) error { return a.serveWeb(ctx, web) })
		},
	}
	cmd.Flags().StringVar(&s.listen, "listen", "127.0.0.1:4222", "offer the embedded NATS server on this `ADDRESS`; empty for none")
	cmd.Flags().StringVar(&web, "http", "127.0.0.1:4280", "serve the web page on this `ADDRESS`; empty for none")
	s.flags(cmd)
	return cmd
}
