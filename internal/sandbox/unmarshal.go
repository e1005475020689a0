package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"
)

// UnmarshalYAML reads on, off, or a mapping.
func (s *Settings) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		type plain Settings
		return decodeKnown(node, (*plain)(s), "off", "grants")
	}
	switch strings.ToLower(node.Value) {
	case "on", "true", "yes":
		s.Off = false
	case "off", "false", "no":
		s.Off = true
	default:
		return errorAt(node, "sandbox must be on, off, or a mapping with grants")
	}
	return nil
}

// UnmarshalYAML reads a grant, and refuses one that could not mean what it says.
func (g *Grant) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errorAt(node, "a grant must be a mapping, such as {repo: ~/src/shop, network: true}")
	}
	type plain Grant
	if err := decodeKnown(node, (*plain)(g), "repo", "read", "write", "env", "network", "setup_only"); err != nil {
		return err
	}
	if !doublestar.ValidatePattern(g.Repo) {
		return errorAt(node, "repo %q is not a valid pattern", g.Repo)
	}
	for _, path := range slices.Concat(g.Read, g.Write) {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return errorAt(node, "the granted path %q must start with / or ~/", path)
		}
	}
	for _, entry := range g.Env {
		if name, _, _ := strings.Cut(entry, "="); name == "" || strings.ContainsAny(name, " \t$:") {
			return errorAt(node, "each entry of env must be NAME or NAME=value")
		}
	}
	return nil
}

// decodeKnown checks the keys itself, because a node does not inherit its loader's strictness.
func decodeKnown(node *yaml.Node, out any, keys ...string) error {
	for pair := range slices.Chunk(node.Content, 2) {
		if key := pair[0]; key.Value != "<<" && !slices.Contains(keys, key.Value) {
			return errorAt(key, "unknown sandbox key %q (the keys here are %s)", key.Value, strings.Join(keys, ", "))
		}
	}
	return node.Decode(out)
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	mark := yaml.Mark{Line: node.Line, Column: node.Column}
	return &yaml.LoadErrors{Errors: []*yaml.LoadError{yaml.NewLoadError(yaml.ConstructorStage, fmt.Sprintf(format, args...), mark, nil)}}
}
