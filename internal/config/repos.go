package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// AllowsRepo reports whether a published issue may name this repository. An empty list allows none.
// A location that git might read differently from this code matches nothing.
func (op *Operator) AllowsRepo(location string) bool {
	if path := strings.TrimPrefix(location, fileScheme); filepath.IsAbs(path) {
		// git would decode a file URL's escapes, and so open another path than the one checked.
		escaped := path != location && strings.Contains(path, "%")
		return !escaped && op.allowsPath(path)
	}
	repo, ok := parseRemote(location)
	if !ok || strings.Contains(location, "*") {
		return false
	}
	return slices.ContainsFunc(op.Repos, func(text string) bool {
		pattern, ok := parseRemote(text)
		return ok && pattern.matches(repo)
	})
}

const fileScheme = "file://"

// allowsPath compares real paths, so that a link counts as the place that it leads to.
func (op *Operator) allowsPath(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || slices.Contains(strings.Split(path, "/"), "..") {
		return false
	}
	return slices.ContainsFunc(op.Repos, func(pattern string) bool {
		pattern = filepath.Clean(strings.TrimPrefix(pattern, fileScheme))
		base, wild := pattern, "."
		if literal, _, starred := strings.Cut(pattern, "*"); starred {
			cut := strings.LastIndex(literal, "/") + 1
			base, wild = pattern[:cut], pattern[cut:]
		}
		base, err := filepath.EvalSymlinks(base)
		if err != nil || !filepath.IsAbs(base) {
			return false
		}
		rest, err := filepath.Rel(base, target)
		return err == nil && filepath.IsLocal(rest) && (rest == ".") == (wild == ".") && doublestar.MatchUnvalidated(wild, rest)
	})
}

func isPathPattern(pattern string) bool {
	return slices.ContainsFunc([]string{"/", "./", "../", "~/"}, func(start string) bool { return strings.HasPrefix(pattern+"/", start) })
}

func validRepoPattern(pattern string) bool {
	_, isRemote := parseRemote(pattern)
	return isRemote || pattern != "" && isPathPattern(strings.TrimPrefix(pattern, fileScheme))
}

// remote is a repository's URL, or a pattern for some.
type remote struct{ scheme, user, host, port, path string }

// remoteForms has a URL and git's user@host:path. They admit no escape, query, fragment,
// backslash or non-ASCII host: those are what parsers disagree about.
var remoteForms = sync.OnceValue(func() []*regexp.Regexp {
	const user, host, path = `(?:(\w[\w.+~:=-]*)@)?`, `([a-zA-Z0-9*][a-zA-Z0-9*._-]*|\[[0-9a-fA-F:]+\])`, `([\w*.+~/-]+)`
	return []*regexp.Regexp{
		regexp.MustCompile(`^(https?|ssh|git)://` + user + host + `(?::(\d+|\*))?/` + path + `$`),
		regexp.MustCompile(`^()(?:(\w[\w.-]*)@)?` + host + `():` + path + `$`),
	}
})

func parseRemote(location string) (remote, bool) {
	for _, form := range remoteForms() {
		parts := form.FindStringSubmatch(location)
		if parts == nil {
			continue
		}
		r := remote{scheme: cmp.Or(parts[1], "ssh"), user: parts[2], host: strings.ToLower(parts[3])}
		r.port = cmp.Or(parts[4], map[string]string{"http": "80", "https": "443", "ssh": "22", "git": "9418"}[r.scheme])
		r.path = strings.TrimSuffix(strings.TrimSuffix(parts[5], "/"), ".git")
		segments := strings.Split(strings.TrimPrefix(r.path, "/"), "/")
		return r, !slices.ContainsFunc(segments, func(segment string) bool { return strings.Trim(segment, ".") == "" })
	}
	return remote{}, false
}

// matches lets a star stand for part of one label of the host, or of one segment of the path.
// An SSH user picks the account, so it counts; credentials over HTTP do not.
func (pattern remote) matches(repo remote) bool {
	labels := func(host string) string { return strings.ReplaceAll(host, ".", "/") }
	return pattern.scheme == repo.scheme &&
		(pattern.scheme != "ssh" || pattern.user == "" || pattern.user == repo.user) &&
		(pattern.host == repo.host || strings.Contains(pattern.host, "*") && doublestar.MatchUnvalidated(labels(pattern.host), labels(repo.host))) &&
		(pattern.port == repo.port || pattern.port == "*") &&
		doublestar.MatchUnvalidated(pattern.path, repo.path)
}
