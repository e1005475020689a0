package web

import (
	"encoding/json"
	"maps"
	"slices"

	"quartet/events"
	"quartet/internal/flow"
)

// shownTurns is how many of a conversation's latest turns a page shows.
const shownTurns = 60

// conversation is what one stage and its model have said to each other.
type conversation struct {
	Step  *flow.Step
	Turns []frame
	// Hidden counts the turns before these, of which the last is the event Earlier.
	Hidden, Earlier int
}

// Conversation is the one that the chosen event belongs to, or else the one that was last spoken in. It is nil before the first.
func (p *runPage) Conversation() *conversation {
	past := p.tape.frames[:p.Frame.Seq]
	step := p.speaker(past)
	if step == nil {
		return nil
	}
	turns := p.Then.Conversation(step.Step)
	c := &conversation{Step: step, Hidden: max(len(turns)-shownTurns, 0)}
	// The state holds the log's own payloads, so walking back through both finds each turn's event.
	next := len(turns) - 1
	for _, f := range slices.Backward(past) {
		if next < 0 || f.Data != events.Data(turns[next]) {
			continue
		}
		if next < c.Hidden {
			c.Earlier = f.Seq
			break
		}
		c.Turns, next = append(c.Turns, f), next-1
	}
	slices.Reverse(c.Turns)
	return c
}

func (p *runPage) speaker(past []frame) *flow.Step {
	for _, f := range slices.Backward(past) {
		if step := p.Then.Step(f.Step); step != nil && p.About(f.Issue) && len(step.Transcript) > 0 {
			return step
		}
	}
	return nil
}

type argument struct{ Name, Value string }

// Arguments spells out a call's arguments. What is not a JSON object is shown as the model wrote it.
func (*conversation) Arguments(call events.ToolCall) []argument {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(call.Arguments), &fields) != nil {
		return []argument{{"malformed", call.Arguments}}
	}
	var arguments []argument
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if json.Unmarshal(fields[name], &text) != nil {
			text, _ = indented(fields[name]) // It was valid a moment ago.
		}
		arguments = append(arguments, argument{name, text})
	}
	return arguments
}
