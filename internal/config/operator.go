package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"quartet/events"
	"quartet/internal/forge"
	"quartet/internal/model"
	"quartet/internal/sandbox"
	"quartet/internal/strict"
	"quartet/internal/workflow"
)

const (
	defaultLease = events.Duration(30 * time.Second)
	// Below this, heartbeats cannot keep up, and steps are taken from workers that are alive.
	shortestLease = events.Duration(100 * time.Millisecond)
	defaultLabel  = "quartet"
)

// Operator is the settings of whoever runs Quartet. Its paths are absolute.
type Operator struct {
	Settings
	Providers map[string]model.Provider `json:"providers"`
	// Prices are by provider/model, or by model alone.
	Prices map[string]model.Price `json:"prices"`
	// Repos has patterns for the repositories that a published issue may name.
	Repos   []string                  `json:"repos"`
	Sandbox sandbox.Settings          `json:"sandbox"`
	NATS    NATS                      `json:"nats"`
	Forges  map[string]forge.Settings `json:"forges"`
	// PullRequests opens a pull request for each branch that is delivered to a forge.
	PullRequests bool `json:"pull_requests"`
	// Label marks the issues on a forge that are for Quartet.
	Label string `json:"label"`
	// Lease is how long a silent worker keeps a step.
	Lease events.Duration `json:"lease"`

	// Home is the state directory.
	Home string `json:"-"`
	// Path is the file that was read, or "" when there is none.
	Path string `json:"-"`
}

// NATS says how to reach an outside server. With no URL, the embedded one is used.
type NATS struct {
	URL      string `json:"url"`
	Creds    string `json:"creds"`
	TokenEnv string `json:"token_env"`
	CA       string `json:"ca"`
	Cert     string `json:"cert"`
	Key      string `json:"key"`
	MaxBytes int64  `json:"max_bytes"`

	// Token is the value of TokenEnv.
	Token string `json:"-"`
}

// LoadOperator reads the file at path. With no path it reads config.yaml in the XDG config
// directory, which may be absent. A fault in the file is reported as strict.Problems.
func LoadOperator(path string, getenv func(string) string) (*Operator, error) {
	op := &Operator{Label: defaultLabel, Lease: defaultLease}
	if err := op.read(path, getenv); err != nil {
		return nil, err
	}
	if address := getenv("QUARTET_NATS_URL"); address != "" {
		if !validNATS(address) {
			return nil, errors.New("QUARTET_NATS_URL " + natsRule)
		}
		op.NATS.URL = address
	}
	if op.NATS.TokenEnv != "" {
		op.NATS.Token = getenv(op.NATS.TokenEnv)
	}
	home := cmp.Or(getenv("QUARTET_HOME"), xdgDir(getenv, "XDG_STATE_HOME", ".local/state"))
	if home == "" {
		return nil, errors.New("there is nowhere to keep state: set QUARTET_HOME or HOME")
	}
	var err error
	op.Home, err = filepath.Abs(expandHome(home, getenv))
	return op, err
}

func (op *Operator) read(path string, getenv func(string) string) error {
	optional := path == ""
	if optional {
		dir := xdgDir(getenv, "XDG_CONFIG_HOME", ".config")
		if dir == "" {
			return nil
		}
		path = filepath.Join(dir, "config.yaml")
	}
	data, err := strict.ReadFile(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return strict.Unreadable(path, err)
	}
	if op.Path, err = filepath.Abs(path); err != nil {
		return err
	}
	var report strict.Report
	if at, ok := report.Decode(path, data, op); ok {
		op.validate(at)
		op.anchorPaths(getenv)
	}
	return report.Err()
}

// xdgDir returns Quartet's folder in an XDG base directory. The specification ignores a relative one.
func xdgDir(getenv func(string) string, variable, underHome string) string {
	if base := getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "quartet")
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, underHome, "quartet")
	}
	return ""
}

func expandHome(path string, getenv func(string) string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && getenv("HOME") != "" {
		return filepath.Join(getenv("HOME"), rest)
	}
	return path
}

// anchorPaths starts relative paths at the file's folder, so that they mean the same wherever a command is run.
func (op *Operator) anchorPaths(getenv func(string) string) {
	anchor := func(path *string) {
		if *path = expandHome(*path, getenv); *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(op.Path), *path)
		}
	}
	for _, path := range []*string{&op.NATS.Creds, &op.NATS.CA, &op.NATS.Cert, &op.NATS.Key} {
		anchor(path)
	}
	if !slices.Contains(workflow.Names(), op.Workflow) {
		anchor(&op.Workflow)
	}
	for i, pattern := range op.Repos {
		if isPathPattern(pattern) {
			anchor(&op.Repos[i])
		}
	}
}

func (op *Operator) validate(at strict.Place) {
	op.Validate(at)
	for _, name := range slices.Sorted(maps.Keys(op.Providers)) {
		validateProvider(at.Key("providers").Key(name).Named("provider", name), name, op.Providers[name])
	}
	for _, name := range slices.Sorted(maps.Keys(op.Prices)) {
		validatePrice(at.Key("prices").Key(name).Named("price of", name), op.Prices[name])
	}
	for _, host := range slices.Sorted(maps.Keys(op.Forges)) {
		if err := op.Forges[host].Validate(host); err != nil {
			at.Key("forges").Key(host).Named("forge", host).Errorf("%v", err)
		}
	}
	for i, pattern := range op.Repos {
		if !validRepoPattern(pattern) {
			at.Key("repos").Index(i).Errorf("an item of repos must be a path that starts with /, ./ or ~/, or a URL such as https://git.example.com/team/*")
		}
	}
	op.NATS.validate(at.Key("nats"))
	if op.Lease < shortestLease {
		at.Key("lease").Errorf("lease must be at least %s", shortestLease)
	}
	if strings.TrimSpace(op.Label) == "" {
		at.Key("label").Errorf("label must not be empty")
	}
}

func validateProvider(at strict.Place, name string, p model.Provider) {
	if name == "" || strings.Contains(name, "/") {
		at.Errorf("a provider's name is the part of provider/model before the slash")
	}
	if err := p.Validate(); err != nil {
		at.Errorf("%v", err)
	}
	if len(p.Command) == 1 && strings.Contains(p.Command[0], " ") && !filepath.IsAbs(p.Command[0]) {
		at.Key("command").Errorf("command is run with no shell, so write its words as a list, such as [some-agent, --print]")
	}
}

// validatePrice wants both main prices, since a missing one would make those tokens free of the spending caps.
func validatePrice(at strict.Place, p model.Price) {
	if !at.Key("input").Given() || !at.Key("output").Given() {
		at.Errorf("give both input and output, in US dollars per million tokens")
	}
	if err := p.Validate(); err != nil {
		at.Errorf("%v", err)
	}
}

// validate quotes no value, since a secret may have been pasted into any of them.
func (n NATS) validate(at strict.Place) {
	if n.URL != "" && !validNATS(n.URL) {
		at.Key("url").Errorf("url %s", natsRule)
	}
	if (n.Cert == "") != (n.Key == "") {
		at.Errorf("nats needs both cert and key, or neither")
	}
	if strings.ContainsAny(n.TokenEnv, "$=- ") {
		at.Key("token_env").Errorf("token_env must name the environment variable that holds the token, such as NATS_TOKEN")
	}
	if n.MaxBytes < 0 {
		at.Key("max_bytes").Errorf("max_bytes cannot be negative")
	}
}

const natsRule = "must be an address such as nats://127.0.0.1:4222, or several with commas between them"

func validNATS(addresses string) bool {
	for address := range strings.SplitSeq(addresses, ",") {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return false
		}
	}
	return true
}
