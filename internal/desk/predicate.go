package desk

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strings"

	"quartet/events"
	"quartet/internal/checks"
	"quartet/internal/glob"
)

// Lacks says why a predicate does not hold for the step's tree, or returns "" when it does.
func (d *Desk) Lacks(ctx context.Context, p events.Predicate) (string, error) {
	if p.File == "" {
		if bare, err := d.bareScaffold(ctx); bare || err != nil {
			return "the scaffold is untouched", err
		}
	} else if lack, err := d.lacksFile(ctx, p); lack != "" || err != nil {
		return lack, err
	}
	if p.Run == "" {
		return "", nil
	}
	return d.lacksPass(ctx, p)
}

func (d *Desk) lacksFile(ctx context.Context, p events.Predicate) (string, error) {
	content, err := regexp.Compile(p.Contains)
	if err != nil {
		return "", err
	}
	found, err := d.withContent(ctx, p.File, func(text []byte) bool { return len(bytes.TrimSpace(text)) > 0 && content.Match(text) })
	switch {
	case len(found) > 0:
		return "", err
	case p.Contains != "":
		return "no written file that matches " + p.File + " contains /" + p.Contains + "/", err
	default:
		return "no file that matches " + p.File + " has been written", err
	}
}

func (d *Desk) lacksPass(ctx context.Context, p events.Predicate) (string, error) {
	site, err := d.Site(ctx)
	if err != nil {
		return "", err
	}
	result, err := checks.Run(ctx, site, events.Check{Name: "complete_when", Run: p.Run})
	if err != nil {
		return "", err
	}
	if err := d.Discard(ctx); err != nil {
		return "", err
	}
	switch result.Status {
	case events.CheckPassed:
		return "", nil
	case events.CheckErrored:
		return "", stop(events.ReasonCheckError, "%q could not be tested: %s", p.String(), checks.Describe(result))
	default:
		return cmp.Or(strings.TrimSpace(result.Output), "the command failed"), nil
	}
}

// withContent lists the files that match a pattern, are no untouched scaffold, and satisfy accept, if there is one.
func (d *Desk) withContent(ctx context.Context, pattern string, accept func([]byte) bool) ([]string, error) {
	files, err := d.Files(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, path := range glob.Filter(pattern, files) {
		content, _, err := d.Read(ctx, d.now, path)
		if err != nil {
			return nil, err
		}
		if !d.engineWrote(path, content) && (accept == nil || accept(content)) {
			found = append(found, path)
		}
	}
	return found, nil
}

// bareScaffold reports whether the workflow has a scaffold, and nothing has been done since it was laid.
func (d *Desk) bareScaffold(ctx context.Context) (bool, error) {
	scaffold := d.Started.Workflow.Scaffold
	if len(scaffold) == 0 {
		return false, nil
	}
	changes, err := d.Trees.Changes(ctx, d.Base, d.now)
	if err != nil {
		return false, err
	}
	for _, c := range changes {
		if _, laid := scaffold[c.Path]; !laid && c.Path != d.Started.Workflow.Constraints {
			return false, nil
		}
	}
	for path := range scaffold {
		content, exists, err := d.Read(ctx, d.now, path)
		if err != nil || exists && !d.engineWrote(path, content) {
			return false, err
		}
	}
	return true, nil
}
