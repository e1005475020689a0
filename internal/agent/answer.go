package agent

import (
	"context"
	"errors"
	"strings"

	"quartet/events"
	"quartet/internal/desk"
	"quartet/internal/tools"
	"quartet/internal/writer"
	"quartet/prompts"
)

// stallAt is the number of unusable replies in a row that ends a step.
const stallAt = 3

// answer deals with a reply that has no tool call.
func (l *loop) answer(ctx context.Context, reply *events.ModelReplied) error {
	switch l.role.Mode {
	case events.ModeTools:
		if l.corrections+1 >= stallAt {
			return stop(events.ReasonStalled, "%d replies in a row called no tool, and %s was never called", stallAt, l.role.Ending.Spec.Name)
		}
		wroteCall := tools.LooksLikeCall(reply.Text, l.toolNames())
		return l.say(ctx, events.PromptCorrection, prompts.NoCall(l.role.Ending.Spec.Name, wroteCall, reply.Truncated), nil)
	case events.ModeFileWriter, events.ModeCodeWriter:
		return l.correct(ctx, l.write(ctx, reply), stallAt, events.ReasonStalled)
	default:
		// An answer in text gets one strict second chance.
		return l.correct(ctx, l.read(ctx, reply), 2, events.ReasonOutputMissing)
	}
}

// correct sends an objection back to the model, until it has had its tries.
func (l *loop) correct(ctx context.Context, err error, tries int, reason events.Reason) error {
	problem, err := objection(err)
	switch {
	case problem == "":
		return err
	case l.corrections+1 >= tries:
		return stop(reason, "%d replies in a row could not be used; the last: %s", tries, problem)
	default:
		return l.say(ctx, events.PromptCorrection, prompts.Unusable(problem), nil)
	}
}

var errCutOff = errors.New("the output limit cut it off, so it must be shorter")

func (l *loop) read(ctx context.Context, reply *events.ModelReplied) error {
	if reply.Truncated {
		return Object(errCutOff)
	}
	report, err := l.role.Ending.FromText(ctx, reply.Text)
	if err == nil {
		l.report = &report
	}
	return err
}

// write answers a writer's lookups, or sends its files through the write path.
func (l *loop) write(ctx context.Context, reply *events.ModelReplied) error {
	if reply.Truncated {
		return Object(errCutOff)
	}
	proposal, err := writer.Parse(l.role.Mode, reply.Text)
	switch {
	case err != nil:
		return Object(err)
	case len(proposal.Lookups) > 0:
		return l.lookUp(ctx, proposal.Lookups)
	case proposal.Empty():
		return Object(errors.New("it has no change and no lookup in the required format"))
	}
	dir, err := l.desk.Dir(ctx)
	if err != nil {
		return err
	}
	if err := proposal.Apply(dir); err != nil {
		return Object(err)
	}
	settled, err := l.desk.Settle(ctx, desk.ByReply)
	if err != nil {
		return err
	}
	if len(settled.Refused) > 0 {
		return Object(errors.New(refusal(settled.Refused)))
	}
	report := &events.Report{Claim: events.ClaimDone, Summary: l.clean(strings.TrimSpace(proposal.Summary))}
	return l.record(ctx, &events.FilesWritten{Step: l.desk.Step.Step, Edit: settled.Edit, Report: report})
}

func (l *loop) lookUp(ctx context.Context, lookups []events.ToolCall) error {
	var answers []prompts.Quote
	for _, lookup := range lookups {
		for _, tool := range l.role.Tools {
			if tool.Spec.Name != lookup.Name {
				continue
			}
			result, err := tool.Run(ctx, lookup.Arguments)
			if err != nil {
				return err
			}
			answers = append(answers, prompts.Quote{Heading: lookup.Name + " " + lookup.Arguments, Text: result.Output})
		}
	}
	return l.say(ctx, events.PromptLookups, prompts.Lookups(answers), nil)
}
