// Package prompts holds every word that Quartet says to a model, and renders it.
package prompts

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed roles/*.md
var roles embed.FS

// Builtin returns the instructions that a workflow's `prompt: NAME` stands for.
func Builtin(name string) (string, bool) {
	text, err := roles.ReadFile("roles/" + name + ".md")
	return string(text), err == nil
}

// Names lists the built-in prompts.
func Names() []string {
	names, _ := fs.Glob(roles, "roles/*.md") // The pattern is constant and valid.
	for i, file := range names {
		names[i] = strings.TrimSuffix(path.Base(file), ".md")
	}
	return names
}
