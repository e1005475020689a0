package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

func parse(text string) (Settings, error) {
	var file struct{ Sandbox Settings }
	err := yaml.NewDecoder(strings.NewReader(text)).Decode(&file)
	return file.Sandbox, err
}

func TestSettings(t *testing.T) {
	for text, want := range map[string]Settings{
		"sandbox:":       {},
		"sandbox: on":    {},
		"sandbox: Off":   {Off: true},
		"sandbox: false": {Off: true},
		"sandbox: {grants: [{repo: ~/a/*, read: [~/b], write: [/c], env: [D, E=f], network: true, setup_only: true}]}": {Grants: []Grant{
			{Repo: "~/a/*", Read: []string{"~/b"}, Write: []string{"/c"}, Env: []string{"D", "E=f"}, Network: true, SetupOnly: true},
		}},
	} {
		got, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestBadSettingsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nsandbox: of":         `2.*must be on, off`,
		"sandbox:\n  grant: []": `2.*unknown sandbox key "grant"`,
		"sandbox:\n  grants:\n  - repo: x\n    net: true":   `4.*unknown sandbox key "net"`,
		"sandbox:\n  grants:\n  - network":                  `3.*must be a mapping`,
		"sandbox:\n  grants:\n  - read: [data]":             `3.*must start with /`,
		"sandbox:\n  grants:\n  - repo: '['":                `3.*not a valid pattern`,
		"sandbox:\n  grants:\n  - env: [$HOME]":             `3.*NAME or NAME=value`,
		"sandbox:\n  grants:\n  - repo: x\n    network: 17": `4.*bool`,
	} {
		_, err := parse(text)
		require.Error(t, err, text)
		assert.Regexp(t, want, err.Error())
	}
}

func TestGrantPatterns(t *testing.T) {
	const repo = "https://forge.invalid/team/shop.git"
	for pattern, want := range map[string]bool{
		"": true, "*": true, "https://forge.invalid/team/*": true, "https://forge.invalid/team/shop": true, "https://forge.invalid/**": true,
		"https://forge.invalid/*": false, "https://forge.invalid/team/sho": false,
	} {
		assert.Equal(t, want, matches(pattern, repo), pattern)
	}
}
