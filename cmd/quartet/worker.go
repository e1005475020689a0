package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"quartet/events"
)

func (a *app) workerCommand() *cobra.Command {
	var s service
	cmd := &cobra.Command{
		Use:   "worker [ROLE...]",
		Short: "Run some of the services; start more of these to scale",
		Long: "Serve the shared queues of the named roles, or of all: " + roleList(events.Roles()) + ".\n" +
			"Workers share nothing but NATS. A courier also takes the published issues.\n" +
			"At SIGTERM or Ctrl-C, each step is handed over at its next tool boundary. A second signal ends it at once.",
		Example:   "  QUARTET_NATS_URL=nats://localhost:4222 quartet worker coder reviewer --slots 8",
		ValidArgs: strings.Split(roleList(events.Roles()), ", "),
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.roles, err = namedRoles(args); err != nil {
				return refuse(err)
			}
			return a.runService(cmd.Context(), s)
		},
	}
	s.flags(cmd)
	cmd.Flags().StringVar(&s.metrics, "http", "", "the same as --metrics `ADDRESS`, since a worker has no web page")
	return cmd
}

// namedRoles returns each named role once, or every role when none is named.
func namedRoles(args []string) ([]events.Role, error) {
	if len(args) == 0 {
		return events.Roles(), nil
	}
	var named []events.Role
	for name := range strings.SplitSeq(strings.Join(args, ","), ",") {
		role := events.Role(strings.ToLower(name))
		if !slices.Contains(events.Roles(), role) {
			return nil, fmt.Errorf("%q is not a role; the roles are %s", name, roleList(events.Roles()))
		}
		named = append(named, role)
	}
	return slices.DeleteFunc(events.Roles(), func(role events.Role) bool { return !slices.Contains(named, role) }), nil
}
