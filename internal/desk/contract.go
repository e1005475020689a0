package desk

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"quartet/events"
	"quartet/internal/glob"
)

// fulfil does a stage's work, and then verifies by content that the stage produced what it declares.
func (d *Desk) fulfil(ctx context.Context, work func(context.Context, *Desk) (events.Report, error)) (events.Report, error) {
	if d.Stage.SkipIfComplete && d.Stage.Writes() && d.Since == "" && len(d.Own) == 0 {
		if unmet, err := d.unmet(ctx); err != nil || unmet == "" {
			return events.Report{Claim: events.ClaimNoChange, Summary: "Skipped: the stage was already complete."}, err
		}
	}
	if err := d.scaffold(ctx); err != nil {
		return events.Report{}, err
	}
	report, err := work(ctx, d)
	failed := report.Verdict != nil && !report.Verdict.Passes() || report.Evidence != nil && !report.Evidence.Passes()
	if err != nil || failed {
		return report, err
	}
	for _, verify := range []func(context.Context) error{d.verifyRules, d.verifyOutputs, d.verifyResolved, d.verifyContract} {
		if err := verify(ctx); err != nil {
			return events.Report{Summary: report.Summary}, err
		}
	}
	return report, nil
}

// scaffold gives an issue's first writing stage the workflow's files that the repository lacks.
func (d *Desk) scaffold(ctx context.Context) error {
	if !d.Stage.Writes() || d.now != d.Base {
		return nil
	}
	for path, text := range d.Started.Workflow.Scaffold {
		_, exists, err := d.Read(ctx, d.now, path)
		if err == nil && !exists {
			err = d.Write(ctx, path, []byte(text))
		}
		if err != nil {
			return err
		}
	}
	return d.Commit(ctx)
}

// verifyRules finds what an outside agent created against may_not_create, in this attempt or an earlier one.
func (d *Desk) verifyRules(ctx context.Context) error {
	if len(d.Stage.MayNotCreate) == 0 {
		return nil
	}
	for _, owned := range d.Governed() {
		content, _, err := d.Read(ctx, d.now, owned.Path)
		if err != nil {
			return err
		}
		if owned.Created && !d.engineWrote(owned.Path, content) {
			return stop(events.ReasonRuleViolation, "%s created %s, but %s", d.Stage.ID, owned.Path, d.whyNotCreate(owned.Path))
		}
	}
	return nil
}

func (d *Desk) verifyOutputs(ctx context.Context) error {
	if len(d.Stage.Outputs) == 0 {
		return nil
	}
	changes, err := d.Trees.Changes(ctx, d.Start, d.now)
	if err != nil {
		return err
	}
	for _, pattern := range d.Stage.Outputs {
		present, err := d.withContent(ctx, pattern, nil)
		switch {
		case err != nil:
			return err
		case len(present) == 0:
			return stop(events.ReasonOutputMissing, "the required output %s was never written", pattern)
		case !slices.ContainsFunc(changes, func(c events.Change) bool { return slices.Contains(present, c.Path) }):
			return stop(events.ReasonOutputStale, "the required output %s is as it was before this attempt", pattern)
		}
	}
	return nil
}

var conflictMarker = regexp.MustCompile(`(?m)^(?:<{7}|>{7})(?: |\r?$)`)

// Unresolved returns a file that the stage may write and that still has the markers of a merge, or "".
func (d *Desk) Unresolved(ctx context.Context) (string, error) {
	for _, path := range d.Conflicts {
		if !d.Stage.Writes() || len(d.Stage.AllowedPaths) > 0 && !glob.Any(d.Stage.AllowedPaths, path) {
			continue
		}
		now, _, err := d.Read(ctx, d.now, path)
		if err != nil {
			return "", err
		}
		base, _, err := d.Read(ctx, d.Base, path)
		if err != nil || len(conflictMarker.FindAllIndex(now, -1)) > len(conflictMarker.FindAllIndex(base, -1)) {
			return path, err
		}
	}
	return "", nil
}

func (d *Desk) verifyResolved(ctx context.Context) error {
	path, err := d.Unresolved(ctx)
	if err != nil || path == "" {
		return err
	}
	return stop(events.ReasonOutputMissing, "%s still has conflict markers", path)
}

func (d *Desk) verifyContract(ctx context.Context) error {
	unmet, err := d.unmet(ctx)
	if err != nil || unmet == "" {
		return err
	}
	return stop(events.ReasonContractUnmet, "%s is not complete: %s", d.Stage.ID, unmet)
}

// unmet names the first predicate of complete_when that does not hold, or returns "".
func (d *Desk) unmet(ctx context.Context) (string, error) {
	for _, predicate := range d.Stage.CompleteWhen {
		if lack, err := d.Lacks(ctx, predicate); err != nil || lack != "" {
			return fmt.Sprintf("%q does not hold: %s", predicate.String(), lack), err
		}
	}
	return "", nil
}

func stop(reason events.Reason, format string, args ...any) error {
	return &events.Stop{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}
