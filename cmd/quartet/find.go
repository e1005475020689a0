package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/history"
	"quartet/internal/journal"
)

// find connects, and returns the id of the run that a person means: an id, a unique prefix, or last.
func (a *app) find(ctx context.Context, name string) (string, error) {
	if err := a.connect(ctx); err != nil {
		return "", err
	}
	if id, err := ulid.ParseStrict(name); err == nil {
		return id.String(), nil
	}
	if name == "last" {
		id, err := history.Newest(ctx, a.store)
		if errors.Is(err, journal.ErrNoRun) {
			return "", refuse(errors.New("there are no runs yet; start one with `quartet run`"))
		}
		return id, err
	}
	runs, err := a.store.Runs(ctx)
	if err != nil {
		return "", err
	}
	prefix := strings.ToUpper(name)
	runs = slices.DeleteFunc(runs, func(id string) bool { return name == "" || !strings.HasPrefix(id, prefix) })
	switch len(runs) {
	case 0:
		return "", noRun(name)
	case 1:
		return runs[0], nil
	default:
		return "", refuse(fmt.Errorf("%d runs start with %q, such as %s and %s; give more of the id", len(runs), name, runs[0], runs[1]))
	}
}

func noRun(name string) error {
	return refuse(fmt.Errorf("there is no run %q; `quartet ls` lists them", name))
}

// load finds a run, and reads all of it.
func (a *app) load(ctx context.Context, name string) (*journal.Run, error) {
	id, err := a.find(ctx, name)
	if err != nil {
		return nil, err
	}
	run, err := journal.Load(ctx, a.store, id)
	if err != nil {
		return nil, mistaken(name, err)
	}
	if journal.View(run, history.Unborn) {
		return nil, refuse(fmt.Errorf("run %s is a fork that is still being copied, or was cut short; if so, fork again", id))
	}
	return run, nil
}

// visit finds a run, and reads it up to an event. It shows each event on the way, unless each is nil.
func (a *app) visit(ctx context.Context, name string, at seq, each func(*flow.State, events.Event) error) (history.Point, error) {
	id, err := a.find(ctx, name)
	if err != nil {
		return history.Point{}, err
	}
	point, err := history.Visit(ctx, a.store, id, int(at), each)
	return point, mistaken(name, err)
}

// mistaken refuses the name of a run or of an event that does not exist. Other errors stay as they are.
func mistaken(name string, err error) error {
	switch {
	case errors.Is(err, journal.ErrNoRun):
		return noRun(name)
	case errors.Is(err, history.ErrNoEvent):
		return refuse(err)
	default:
		return err
	}
}

// seq is the number of an event, as a flag or an argument. Unless it is set, it is history.Latest.
type seq int

func (s *seq) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not the number of an event; they count from 1, in the first column of `quartet replay`", text)
	}
	*s = seq(n)
	return nil
}

func (s *seq) String() string { return strconv.Itoa(int(*s)) }
func (*seq) Type() string     { return "SEQ" }

// completeRun offers the ids of runs for a command's first argument.
func (a *app) completeRun(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if a.connect(cmd.Context()) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	runs, _ := a.store.Runs(cmd.Context()) // With no list, `last` is still worth offering.
	runs = append(runs, "last")
	slices.Reverse(runs)
	return runs, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// exactly demands the arguments that a command's usage line names.
func exactly(n int) cobra.PositionalArgs { return between(n, n) }

func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return refuse(fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine()))
		case len(args) > most:
			return refuse(fmt.Errorf("too many arguments (text with spaces needs quotes); usage: %s", cmd.UseLine()))
		default:
			// Left to cobra, this would come too late to count as a refusal.
			return refuse(cmd.ValidateFlagGroups())
		}
	}
}
