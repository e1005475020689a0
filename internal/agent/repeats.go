package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"quartet/events"
	"quartet/internal/tools"
)

// A model that repeats a failing call gets one warning, and then the step ends.
const (
	warnRepeatsAt = 3
	stopRepeatsAt = 5
)

// repeats counts the turns in a row that made the same calls and got the same failures.
type repeats struct {
	last   [sha256.Size]byte
	count  int
	warned bool
}

func (r *repeats) observe(calls []events.ToolCall, results []*events.ToolReturned) {
	progressed := slices.ContainsFunc(results, func(t *events.ToolReturned) bool { return !t.Failed || t.Edit != nil })
	if progressed || slices.ContainsFunc(calls, waits) {
		*r = repeats{}
		return
	}
	var turn []byte
	for _, call := range calls {
		turn = fmt.Appendf(turn, "%q %q\n", call.Name, call.Arguments)
	}
	for _, result := range results {
		turn = fmt.Appendf(turn, "%q\n", result.Output)
	}
	if sum := sha256.Sum256(turn); sum != r.last {
		*r = repeats{last: sum}
	}
	r.count++
}

// waits reports whether a call is polling for something, where the same failure again is to be expected.
func waits(call events.ToolCall) bool {
	return call.Name == tools.ShellName && strings.Contains(call.Arguments, "sleep ")
}
