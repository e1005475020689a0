package courier

import (
	"fmt"
	"strings"

	"quartet/internal/clip"
	"quartet/internal/flow"
	"quartet/internal/view"
)

// commitMessage describes one issue's commit, from the log alone.
func commitMessage(run string, p flow.Parcel) string {
	parts := []string{clip.Line(p.Issue.Title, 72)}
	if summary := strings.TrimSpace(p.Summary); summary != "" {
		parts = append(parts, clip.Text(summary, 4<<10))
	}
	var debt []string
	for _, item := range p.Debt {
		debt = append(debt, item.Title)
	}
	parts = append(parts, list("Checks", p.Evidence.Summary)...)
	parts = append(parts, list("Known debt", debt)...)
	parts = append(parts, fmt.Sprintf("Quartet-Issue: %s\nQuartet-Run: %s", clip.Line(p.Issue.ID, 200), run))
	return view.Text(strings.Join(parts, "\n\n")) + "\n"
}

// list returns a paragraph of items under a heading, or none.
func list(heading string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	heading += ":"
	for _, item := range items {
		heading += "\n- " + clip.Line(item, 200)
	}
	return []string{heading}
}
