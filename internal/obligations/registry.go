package obligations

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"quartet/events"
	"quartet/internal/desk"
)

// registry is the file of constraints. It is committed with the work, so revisits outlive a run.
type registry struct {
	Constraints []*constraint `json:"constraints"`
}

type constraint struct {
	Key      string     `json:"key"`
	Value    string     `json:"value"`
	Reason   string     `json:"reason,omitempty"`
	Revisits []*revisit `json:"revisits,omitempty"`
}

type revisit struct {
	ID         string `json:"id"`
	Affects    string `json:"affects"`
	State      state  `json:"state"`
	Resolution string `json:"resolution,omitempty"`
}

type state string

const (
	deferred state = "deferred"
	open     state = "open"
	resolved state = "resolved"
)

func (c *constraint) String() string {
	if c.Reason == "" {
		return c.Key + ": " + c.Value
	}
	return c.Key + ": " + c.Value + " (" + c.Reason + ")"
}

func load(ctx context.Context, d *desk.Desk) (*registry, error) {
	r, path := &registry{}, d.Started.Workflow.Constraints
	if path == "" {
		return r, nil
	}
	stored, exists, err := d.Read(ctx, d.Now(), path)
	if err != nil || !exists {
		return r, err
	}
	if err := json.Unmarshal(stored, r); err != nil {
		return nil, &events.Stop{Reason: events.ReasonRuleViolation, Detail: fmt.Sprintf("the constraint registry %s cannot be read: %v", path, err)}
	}
	return r, nil
}

func (r *registry) save(ctx context.Context, d *desk.Desk) error {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(r); err != nil {
		return err
	}
	return d.Write(ctx, d.Started.Workflow.Constraints, []byte(d.Redactor().String(text.String())))
}

// all yields every revisit, with its constraint.
func (r *registry) all(yield func(*constraint, *revisit) bool) {
	for _, c := range r.Constraints {
		for _, v := range c.Revisits {
			if !yield(c, v) {
				return
			}
		}
	}
}

func (r *registry) revisits(in state) []string {
	var list []string
	for c, v := range r.all {
		if v.State == in {
			list = append(list, fmt.Sprintf("%s: revisit %s for %s", v.ID, v.Affects, c))
		}
	}
	return list
}

// OpenDeferred opens each deferred revisit whose artifact now exists. A stage calls it as it starts.
func OpenDeferred(ctx context.Context, d *desk.Desk) error {
	r, err := load(ctx, d)
	if err != nil {
		return err
	}
	changed, exist := false, map[string]bool{}
	for _, v := range r.all {
		if v.State != deferred {
			continue
		}
		if _, known := exist[v.Affects]; !known {
			if exist[v.Affects], err = exists(ctx, d, v.Affects); err != nil {
				return err
			}
		}
		if exist[v.Affects] {
			v.State, changed = open, true
		}
	}
	if !changed {
		return nil
	}
	if err := r.save(ctx, d); err != nil {
		return err
	}
	return d.Commit(ctx)
}

// exists reports whether an artifact has been built. One that the workflow does not name is a path.
func exists(ctx context.Context, d *desk.Desk, artifact string) (bool, error) {
	predicate, named := d.Started.Workflow.Artifacts[artifact]
	if !named {
		predicate = events.Predicate{File: artifact}
	}
	lack, err := d.Lacks(ctx, predicate)
	return lack == "" && err == nil, err
}
