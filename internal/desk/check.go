package desk

import (
	"context"

	"quartet/events"
	"quartet/internal/checks"
	"quartet/internal/flow"
	"quartet/internal/glob"
	"quartet/internal/journal"
)

// Try runs a check in the step's own workspace. What the check writes is no part of the stage's work.
func (d *Desk) Try(ctx context.Context, check events.Check) (events.CheckResult, error) {
	result, err := d.runCheck(ctx, d.now, check)
	if err != nil || !d.opened {
		return result, err
	}
	return result, d.room.files.Reset(ctx, d.now, false)
}

// runCheck runs a check on the workspace, which holds the tree. An untouched scaffold does not
// meet its needs, and until they are met it costs no checkout, no setup and no process.
func (d *Desk) runCheck(ctx context.Context, tree string, check events.Check) (events.CheckResult, error) {
	for _, need := range check.Needs {
		files, err := d.Trees.List(ctx, tree)
		if err != nil {
			return events.CheckResult{}, err
		}
		if built, err := d.anyWritten(ctx, tree, glob.Filter(need, files), nil); err != nil || !built {
			return events.CheckResult{Name: check.Name, Status: events.CheckNotApplicable, Output: "No file that matches " + need + " has been written."}, err
		}
	}
	site, err := d.Site(ctx)
	if err != nil {
		return events.CheckResult{}, err
	}
	return checks.Run(ctx, site, check)
}

// CheckBase runs setup and the checks on the base of a run that is never started. It records nothing.
func (o *Office) CheckBase(ctx context.Context, run *events.RunStarted) ([]events.CheckResult, error) {
	trees, err := o.Host.Trees(ctx, run.Base, nil)
	if err != nil {
		return nil, err
	}
	r := &room{trees: trees}
	defer r.close()
	brief := flow.Brief{Started: run, Policy: run.Policy, Base: run.Base.Tree, Step: events.StepRequested{Role: events.QA}}
	d := &Desk{Claim: &journal.Claim{Brief: brief}, Trees: trees, office: o, room: r, now: run.Base.Tree}
	return d.Check(ctx, d.now)
}
