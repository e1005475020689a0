// Package lazy puts work off until its first use, which keeps it out of the program's start-up.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles the expression once.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
