package obligations

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"quartet/internal/desk"
	"quartet/internal/tools"
)

type recordArgs struct {
	Key     string   `json:"key" desc:"short name"`
	Value   string   `json:"value"`
	Reason  string   `json:"reason,omitempty"`
	Affects []string `json:"affects,omitempty" desc:"artifacts or paths that must honour it"`
}

func recordTool(d *desk.Desk) tools.Tool {
	description := "Record a constraint. Each thing that it affects must be revisited once it exists."
	if artifacts := artifactNames(d); artifacts != "" {
		description += " Artifacts: " + artifacts + "."
	}
	tool := tools.New("record_constraint", description, func(ctx context.Context, args recordArgs) (tools.Result, error) {
		return record(ctx, d, args)
	})
	tool.Writes = true
	return tool
}

func artifactNames(d *desk.Desk) string {
	return strings.Join(slices.Sorted(maps.Keys(d.Started.Workflow.Artifacts)), ", ")
}

func record(ctx context.Context, d *desk.Desk, args recordArgs) (tools.Result, error) {
	for _, artifact := range args.Affects {
		// A misspelt artifact would be deferred for ever.
		if _, named := d.Started.Workflow.Artifacts[artifact]; !named && artifactNames(d) != "" && !strings.ContainsAny(artifact, "./") {
			return tools.Result{Failed: true, Output: fmt.Sprintf("Nothing recorded: %q is no path, and none of the artifacts: %s.", artifact, artifactNames(d))}, nil
		}
	}
	r, err := load(ctx, d)
	if err != nil {
		return tools.Result{}, err
	}
	c, changed := r.put(args)
	lines := []string{"Recorded " + c.Key + "."}
	for _, artifact := range args.Affects {
		if !slices.ContainsFunc(c.Revisits, func(v *revisit) bool { return v.Affects == artifact }) {
			c.Revisits = append(c.Revisits, &revisit{ID: r.nextID(), Affects: artifact})
		}
	}
	for _, v := range c.Revisits {
		if v.State != "" && !changed {
			continue
		}
		built, err := exists(ctx, d, v.Affects)
		if err != nil {
			return tools.Result{}, err
		}
		if v.State, v.Resolution = deferred, ""; built {
			v.State = open
			lines = append(lines, fmt.Sprintf("%s is open: revisit %s, then call resolve_affected.", v.ID, v.Affects))
		} else {
			lines = append(lines, fmt.Sprintf("%s is deferred until %s exists; it needs nothing from you now.", v.ID, v.Affects))
		}
	}
	return tools.Result{Output: strings.Join(lines, "\n")}, r.save(ctx, d)
}

// put stores a constraint under its key, and reports whether its value is new.
func (r *registry) put(args recordArgs) (*constraint, bool) {
	i := slices.IndexFunc(r.Constraints, func(c *constraint) bool { return c.Key == args.Key })
	if i < 0 {
		i, r.Constraints = len(r.Constraints), append(r.Constraints, &constraint{Key: args.Key})
	}
	c := r.Constraints[i]
	changed := c.Value != args.Value
	c.Value, c.Reason = args.Value, args.Reason
	return c, changed
}

func (r *registry) nextID() string {
	highest := 0
	for _, v := range r.all {
		n, _ := strconv.Atoi(strings.TrimPrefix(v.ID, "r")) // An id that a person wrote cannot collide with ours.
		highest = max(highest, n)
	}
	return "r" + strconv.Itoa(highest+1)
}

type resolution struct {
	ID         string `json:"id"`
	Resolution string `json:"resolution"`
}

type resolveArgs struct {
	ID          string       `json:"id,omitempty" desc:"such as r1"`
	Resolution  string       `json:"resolution,omitempty" desc:"what you changed, or why nothing had to"`
	Resolutions []resolution `json:"resolutions,omitempty" desc:"several at once"`
}

func resolveTool(d *desk.Desk) tools.Tool {
	tool := tools.New("resolve_affected", "Close open revisits.", func(ctx context.Context, args resolveArgs) (tools.Result, error) {
		r, err := load(ctx, d)
		if err != nil {
			return tools.Result{}, err
		}
		if args.ID != "" || len(args.Resolutions) == 0 {
			args.Resolutions = append(args.Resolutions, resolution{args.ID, args.Resolution})
		}
		result, closed := r.resolve(args.Resolutions)
		if closed {
			err = r.save(ctx, d)
		}
		return result, err
	})
	tool.Writes = true
	return tool
}

// resolve closes revisits. Each entry succeeds or fails alone, and a miss lists what is open.
func (r *registry) resolve(entries []resolution) (result tools.Result, closed bool) {
	var lines []string
	missed := false
	for _, entry := range entries {
		var target *revisit
		for _, v := range r.all {
			if v.State == open && strings.EqualFold(v.ID, strings.TrimSpace(entry.ID)) {
				target = v
			}
		}
		switch {
		case target == nil:
			lines, missed = append(lines, fmt.Sprintf("%q is not an open revisit.", entry.ID)), true
		case strings.TrimSpace(entry.Resolution) == "":
			lines, missed = append(lines, target.ID+" needs a resolution."), true
		default:
			target.State, target.Resolution, closed = resolved, entry.Resolution, true
			lines = append(lines, target.ID+" is resolved.")
		}
	}
	if still := r.revisits(open); missed && len(still) > 0 {
		lines = append(lines, "Open:\n- "+strings.Join(still, "\n- "))
	} else if missed {
		lines = append(lines, "No revisit is open.")
	}
	return tools.Result{Output: strings.Join(lines, "\n"), Failed: !closed}, closed
}
