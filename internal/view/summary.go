package view

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"quartet/events"
	"quartet/internal/clip"
	"quartet/internal/flow"
	"quartet/internal/phrase"
)

// shown bounds each list in a summary. The JSON result has them whole.
const shown = 20

// Summary tells a person how a run stands, and what to type next.
// In full, it also breaks the usage down by role, stage and issue.
func Summary(r flow.Result, full bool) string {
	var p page
	p.line("%s: %s", cmp.Or(string(r.Outcome), string(r.Status)), Short(r.Title, 200))
	if r.Reason != "" {
		p.line("  %s: %s", r.Reason, indent(clip.Text(strings.TrimPrefix(r.Detail, string(r.Reason)+": "), 4<<10)))
	}
	p.line("")
	p.field("Run", r.Run)
	p.field("Origin", r.ForkedFrom)
	if r.Branch != "" {
		p.field("Branch", fmt.Sprintf("%s (%.12s)", r.Branch, r.Commit))
	}
	p.field("PR", r.PullRequest)
	if len(r.Issues) == 1 {
		p.field("Work", effort(r.Issues[0]))
	}
	p.field("Model", Usage(r.Usage))
	p.field("Time", Elapsed(r.Updated.Sub(r.Started)))

	if len(r.Issues) > 1 {
		p.list("Issues", each(r.Issues, issueLine))
	} else if is := r.Issues[0]; is.Summary != "" && r.Outcome.Succeeded() {
		p.list("Summary", []string{indent(clip.Text(is.Summary, 2<<10))})
	}
	p.details(r)
	if full {
		p.usage("role", r.UsageBy.ByRole)
		p.usage("stage", r.UsageBy.ByStage)
		if len(r.Issues) > 1 {
			p.usage("issue", r.UsageBy.ByIssue)
		}
	}
	for _, question := range r.Questions {
		p.line("\n%s", Question(question))
	}
	p.list("Next", next(r))
	return Text(p.String())
}

func (p *page) details(r flow.Result) {
	var files, evidence, findings, deferred []string
	for _, file := range r.Files {
		files = append(files, fmt.Sprintf("%s (%s%s)", Short(file.Path, 200), map[bool]string{true: "deleted by "}[file.Deleted], strings.Join(file.Authors, ", ")))
	}
	for _, is := range r.Issues {
		prefix := ""
		if len(r.Issues) > 1 {
			prefix = is.ID + ": "
		}
		evidence = append(evidence, each(is.Evidence, func(line string) string { return Short(prefix+line, 300) })...)
		deferred = append(deferred, each(is.Deferred, func(line string) string { return Short(prefix+line, 300) })...)
		findings = append(findings, each(is.Findings, func(f events.Finding) string {
			return Short(fmt.Sprintf("%s%s: %s", prefix, f.Severity, f.Title), 300)
		})...)
	}
	p.list("Files", files)
	p.list("Checks", evidence)
	p.list("Open findings", findings)
	p.list("Debt", each(r.Debt, func(d events.Debt) string { return Short(fmt.Sprintf("%s: %s", d.Kind, d.Title), 300) }))
	p.list("Still deferred", deferred)
	p.list("Open steps", each(r.Steps, func(s flow.OpenStep) string {
		if s.Worker == "" {
			return Short(fmt.Sprintf("%s %s waits for a %s worker", s.Issue, s.Stage, s.Role), 200)
		}
		return Short(fmt.Sprintf("%s %s is held by %s", s.Issue, s.Stage, s.Worker), 200)
	}))
	p.list("Notes", r.Notes)
}

func issueLine(is flow.IssueResult) string {
	return Short(fmt.Sprintf("%s: %s; %s", is.ID, cmp.Or(ending(is.Outcome, is.Stop), "unfinished"), effort(is)), 300)
}

func effort(is flow.IssueResult) string {
	text := phrase.Count(is.Iterations, "iteration")
	if is.AdvisorCalls > 0 {
		text += ", " + phrase.Count(is.AdvisorCalls, "advisor call")
	}
	if is.SelfRoutesTotal > 0 {
		text += ", " + phrase.Count(is.SelfRoutesTotal, "self-route")
	}
	return text
}

// Question puts a run's question to a person, with what they need in order to answer it.
func Question(q *events.QuestionAsked) string {
	var p page
	p.line("The budget is spent: %s.", q.Detail)
	row := func(name, value string) { p.line("  %-17s %s", name+":", cmp.Or(Short(value, 400), "none")) }
	row("Turns used", fmt.Sprint(q.Turns))
	row("Files touched", strings.Join(q.Files, ", "))
	row("Open obligations", strings.Join(q.Obligations, "; "))
	row("Spent so far", Usage(q.Usage))
	return Text(strings.TrimSuffix(p.String(), "\n"))
}

// next lists the commands that a person most likely wants now.
func next(r flow.Result) []string {
	git := "git -C " + phrase.ShellWord(r.Repo)
	local := filepath.IsAbs(r.Repo)
	var commands []string
	add := func(command, what string) { commands = append(commands, command+"   # "+what) }
	if len(r.Files) > 0 {
		add("quartet diff "+r.Run, "read the change")
	}
	if r.Branch != "" && local && r.PullRequest == "" {
		add(git+" merge "+r.Branch, "take it")
	}
	switch {
	case r.Status == flow.Waiting:
		add("quartet answer "+r.Run+" yes", "go on, with half of the budget again; or no")
	case r.Status == flow.Running:
		add("quartet resume "+r.Run, "follow it, and carry it on if its process has gone")
	case !r.Outcome.Succeeded():
		add("quartet resume "+r.Run, "carry on from where it stopped, with its budgets renewed")
		if exempt := knownFailures(r); exempt != "" {
			add("quartet resume "+r.Run+exempt, "the same, if what also fails on the base is not this job")
		}
		for _, is := range r.Issues {
			if i := lastKept(r.Kept, is.ID); i >= 0 && local && !is.Outcome.Succeeded() {
				add(git+" stash apply "+r.Kept[i].Ref, "take the unfinished work"+of(r, is))
			}
		}
		if !local && len(r.Kept) > 0 {
			add("quartet checkout "+r.Run+" DIR", "take the unfinished work")
		}
	}
	add("quartet replay "+r.Run, "see every step")
	return commands
}

// of names an issue, where the run has several.
func of(r flow.Result, is flow.IssueResult) string {
	if len(r.Issues) == 1 {
		return ""
	}
	return " of " + Short(is.ID, 60)
}

func lastKept(kept []events.Kept, issue string) int {
	for i, entry := range slices.Backward(kept) {
		if entry.Issue == issue {
			return i
		}
	}
	return -1
}

func knownFailures(r flow.Result) string {
	names := r.BaseFailures()
	slices.Sort(names)
	return strings.Join(each(slices.Compact(names), func(name string) string { return " --known-failure " + phrase.ShellWord(name) }), "")
}

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) field(name, value string) {
	if value != "" {
		p.line("  %-7s %s", name+":", value)
	}
}

func (p *page) list(heading string, items []string) {
	if len(items) == 0 {
		return
	}
	p.line("\n%s", heading)
	for _, item := range items[:min(len(items), shown)] {
		p.line("  %s", item)
	}
	if len(items) > shown {
		p.line("  and %d more; --json lists them all", len(items)-shown)
	}
}

func (p *page) usage(by string, usage map[string]events.Usage) {
	p.list("Usage by "+by, each(slices.Sorted(maps.Keys(usage)), func(key string) string {
		return Short(key, 60) + ": " + Usage(usage[key])
	}))
}

func indent(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") }

func each[T any](items []T, text func(T) string) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = text(item)
	}
	return lines
}
