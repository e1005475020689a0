package courier

import (
	"context"
	"errors"
	"fmt"

	"quartet/events"
	"quartet/internal/desk"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/redact"
	"quartet/internal/source"
)

// deliver puts the landed issues on a branch, a commit each, and keeps each failed issue's work as a
// stash commit. Every part gives the same result when it is repeated, so a takeover simply starts again.
func (c *Courier) deliver(ctx context.Context, d *desk.Desk) (events.Report, error) {
	delivery := &events.Delivery{}
	err := c.carry(ctx, d, delivery)
	if err != nil && !errors.Is(err, journal.ErrFenced) {
		err = &events.Stop{Reason: events.ReasonDeliveryFailed, Detail: err.Error()}
	}
	return events.Report{Delivery: delivery}, err
}

func (c *Courier) carry(ctx context.Context, d *desk.Desk, delivery *events.Delivery) error {
	parcels := journal.View(d.Log, (*flow.State).Parcels)
	repo, err := c.open(ctx, d.Started.Repo)
	if err != nil {
		return err
	}
	secrets := []*redact.Redactor{c.Office.Secrets, redact.New(repo.Secrets(ctx)...)}
	if err := d.Confirm(ctx); err != nil {
		return err
	}
	for _, p := range parcels.Failed {
		kept := events.Kept{Issue: p.Issue.ID, Ref: fmt.Sprintf("refs/quartet/failed/%s-%d", d.RunID, p.Seq)}
		stash := source.Commit{Tree: p.Tree, Message: "quartet failed run " + d.RunID, Author: d.Started.Author, Time: p.Time}
		if kept.Commit, err = repo.Keep(ctx, d.Trees, d.Started.Base, p.Base, kept.Ref, stash); err != nil {
			return err
		}
		delivery.Kept = append(delivery.Kept, kept)
	}
	if len(parcels.Landed) == 0 {
		return nil
	}

	var commits []source.Commit
	for _, p := range parcels.Landed {
		if err := refuseLeaks(ctx, d, p, secrets); err != nil {
			return err
		}
		commits = append(commits, source.Commit{Tree: p.Tree, Message: commitMessage(d.RunID, p), Author: d.Started.Author, Time: p.Time})
	}
	if err := d.Confirm(ctx); err != nil {
		return err
	}
	branch, commit, err := place(ctx, d, repo, commits)
	if err == nil {
		delivery.Branch, delivery.Commit, delivery.Tree = branch, commit, d.Tree
	}
	return err
}

// place puts the commits on the run's branch. When a person has built on that branch since
// an earlier delivery, their commits stay as they are, and this delivery gets a branch of its own.
func place(ctx context.Context, d *desk.Desk, repo *source.Repo, commits []source.Commit) (branch, commit string, err error) {
	name := "backlog"
	if issues := d.Started.Issues; len(issues) == 1 {
		name = issues[0].ID + " " + issues[0].Title
	}
	branch = source.BranchName(name, d.RunID)
	commit, err = repo.Deliver(ctx, d.Trees, d.Started.Base, branch, commits)
	if errors.Is(err, source.ErrBranchMoved) {
		branch = fmt.Sprintf("%s-%d", branch, d.Step.Resume+1)
		commit, err = repo.Deliver(ctx, d.Trees, d.Started.Base, branch, commits)
	}
	return branch, commit, err
}

// refuseLeaks looks for the secrets that only the courier knows, which no worker could refuse.
func refuseLeaks(ctx context.Context, d *desk.Desk, p flow.Parcel, secrets []*redact.Redactor) error {
	changes, err := d.Trees.Changes(ctx, p.Base, p.Tree)
	if err != nil {
		return err
	}
	for _, change := range changes {
		before, _, errBefore := d.Read(ctx, p.Base, change.Path)
		after, _, errAfter := d.Read(ctx, p.Tree, change.Path)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return err
		}
		for _, known := range secrets {
			if known.Introduced(before, after) != nil {
				return fmt.Errorf("%s holds a key, token or password, so it was not committed", change.Path)
			}
		}
	}
	return nil
}
