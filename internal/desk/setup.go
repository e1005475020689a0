package desk

import (
	"cmp"
	"context"
	"slices"

	"quartet/events"
	"quartet/internal/checks"
	"quartet/internal/glob"
	"quartet/internal/sandbox"
)

// lockFiles stands in when the project's setup names none.
var lockFiles = []string{"**/go.mod", "**/go.sum", "*.lock", "**/package-lock.json", "**/pnpm-lock.yaml"}

// prepare opens the workspace and runs setup there, once. A failure is the model's to hear of, and maybe to mend.
func (d *Desk) prepare(ctx context.Context) error {
	if err := d.open(ctx); err != nil || d.room.setUp {
		return err
	}
	result, err := d.setUp(ctx, d.setupCommand(), nil)
	if err == nil && result.Status != events.CheckPassed {
		d.notices = append(d.notices, checks.Describe(result))
	}
	return err
}

func (d *Desk) setupCommand() string { return checks.SetupCommand(d.site(d), d.Policy.Setup) }

// Refresh runs setup again, for a coder that changed a manifest. Only its changes to lock files count as the coder's.
func (d *Desk) Refresh(ctx context.Context) (events.CheckResult, error) {
	if err := d.open(ctx); err != nil {
		return events.CheckResult{}, err
	}
	setup := d.Policy.Setup
	if len(setup.LockFiles) == 0 {
		setup.LockFiles = lockFiles
	}
	// An earlier setup may have written a lock file already, which this one then leaves as it is.
	d.room.files.Own(func(path string) bool { return glob.Any(setup.LockFiles, path) })
	return d.setUp(ctx, cmp.Or(setup.Refresh, setup.Run), setup.LockFiles)
}

// setUp runs a setup command, with network. What it writes is never delivered, unless it matches keep.
func (d *Desk) setUp(ctx context.Context, command string, keep []string) (events.CheckResult, error) {
	result := events.CheckResult{Name: events.SetupName, Status: events.CheckPassed}
	d.room.setUp = true
	if command == "" {
		return result, nil
	}
	box, err := d.openBox(ctx, sandbox.Spec{Access: sandbox.SetupAccess})
	if err != nil {
		return result, err
	}
	files := d.room.files
	result, err = checks.Setup(ctx, d.site(d.withScripts(box)), command)
	_ = box.Close() // Close kills; it has nothing to save.
	if err != nil {
		return result, err
	}
	written, err := files.Scan(ctx)
	if err != nil {
		return result, err
	}
	return result, files.Disown(ctx, slices.DeleteFunc(written, func(c events.Change) bool { return glob.Any(keep, c.Path) }))
}

// Check runs setup and every check on a clean copy of a tree. A failed setup is the only result.
func (d *Desk) Check(ctx context.Context, tree string) ([]events.CheckResult, error) {
	if err := d.checkOut(ctx, tree, true); err != nil {
		return nil, err
	}
	// The workspace no longer holds the step's own tree, whatever happens next.
	d.opened = true
	defer func() {
		d.closeBox()
		d.opened = false
	}()
	if result, err := d.setUp(ctx, d.setupCommand(), nil); err != nil || result.Status != events.CheckPassed {
		return []events.CheckResult{result}, err
	}
	site, err := d.Site(ctx)
	if err != nil {
		return nil, err
	}
	results := make([]events.CheckResult, len(d.Policy.Checks))
	for i, check := range d.Policy.Checks {
		if results[i], err = checks.Run(ctx, site, check); err != nil {
			return nil, err
		}
	}
	return results, nil
}
