package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"quartet/events"
	"quartet/internal/clip"
	"quartet/internal/desk"
	"quartet/internal/journal"
	"quartet/internal/sandbox"
)

// outsideTimeout bounds an outside agent whose provider sets no timeout.
const outsideTimeout = time.Hour

// runOutside has a program do the whole step, with the prompt on its standard input.
func (l *loop) runOutside(ctx context.Context) (events.Report, error) {
	for _, turn := range slices.Backward(l.desk.Own) {
		if exited, ok := turn.(*events.AgentExited); ok && l.desk.Note == "" {
			return l.judgeExit(ctx, exited)
		}
	}
	if err := l.overspent(); err != nil {
		return events.Report{}, err
	}
	task, err := l.role.Task(ctx, false)
	if err != nil {
		return events.Report{}, err
	}
	opening := &events.Opening{System: l.system(l.role.Ending.Format), Outside: true}
	if err := l.say(ctx, events.PromptTask, task, opening); err != nil {
		return events.Report{}, err
	}
	exited, err := l.launch(ctx, opening.System+"\n\n"+l.clean(task)+"\n")
	if err != nil {
		return events.Report{}, err
	}
	if err := l.record(ctx, exited); err != nil {
		return events.Report{}, err
	}
	return l.judgeExit(ctx, exited)
}

func (l *loop) launch(ctx context.Context, prompt string) (*events.AgentExited, error) {
	provider := l.client.Provider
	stdout, stderr := clip.NewBuffer(clip.ForLog), clip.NewBuffer(clip.ForLog)
	cleanOut, cleanErr := l.desk.Redactor().Writer(stdout), l.desk.Redactor().Writer(stderr)
	result, failure := l.desk.RunAgent(ctx, sandbox.Command{
		Args: provider.Command, Stdin: strings.NewReader(prompt), Stdout: cleanOut, Stderr: cleanErr,
		Timeout: cmp.Or(time.Duration(provider.Timeout), outsideTimeout),
	}, provider.Env, provider.Paths)

	// What the agent wrote is paid for, even when its worker is being stopped.
	saving, cancel := journal.Linger(ctx)
	defer cancel()
	settled, err := l.desk.Settle(saving, desk.ByAgent)
	if failure != nil && settled.Edit != nil {
		err = l.record(ctx, &events.FilesWritten{Step: l.desk.Step.Step, Edit: settled.Edit})
	}
	if err := errors.Join(failure, err, cleanOut.Close(), cleanErr.Close()); err != nil {
		return nil, err
	}
	return &events.AgentExited{
		Step: l.desk.Step.Step, Model: l.client.Ref, Exit: result.Exit, TimedOut: result.TimedOut, Took: events.Duration(result.Took),
		Stdout: stdout.String(), Stderr: stderr.String(), Edit: settled.Edit, Refused: settled.Refused,
	}, nil
}

func (l *loop) judgeExit(ctx context.Context, exited *events.AgentExited) (events.Report, error) {
	switch {
	case exited.TimedOut:
		return events.Report{}, stop(events.ReasonAgentDied, "the agent process timed out")
	case exited.Exit != 0:
		said := clip.Text(strings.TrimSpace(cmp.Or(exited.Stderr, exited.Stdout)), 1000)
		return events.Report{}, stop(events.ReasonAgentDied, "%s", strings.TrimSuffix(
			"the agent process failed with exit status "+strconv.Itoa(exited.Exit)+": "+said, ": "))
	case len(exited.Refused) > 0:
		return events.Report{}, stop(events.ReasonRuleViolation, "%s", refusal(exited.Refused))
	}
	report, err := l.role.Ending.FromText(ctx, exited.Stdout)
	if problem, _ := objection(err); problem != "" {
		return report, stop(events.ReasonOutputMissing, "the agent's output could not be used: %s", problem)
	}
	return report, err
}
