package actors

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"quartet/events"
	"quartet/internal/desk"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/redact"
	"quartet/store"
)

// Work does one claimed step. It ends the step with its report, or with an *events.Stop as its
// error. It hands the step back unfinished with a *journal.Pause.
type Work func(ctx context.Context, claim *journal.Claim) (events.Report, error)

// Steps returns the actor that claims each of a role's steps, works on it, and records how it ended.
func Steps(role events.Role, secrets *redact.Redactor, work Work) Actor {
	return Actor{Role: role, Act: func(ctx context.Context, w *Worker, run *journal.Run, job events.Event) error {
		request, ok := job.Data.(*events.StepRequested)
		if !ok {
			return nil
		}
		claim, err := run.Claim(ctx, request.Step, w.ID, w.Draining)
		if err == nil {
			log := w.Log.With("run", run.ID(), "step", request.Step, "stage", request.Stage)
			log.Info("claimed a step")
			report, failure := perform(ctx, claim, work)
			err = conclude(ctx, claim, report, failure, secrets)
			log.Info("left a step", "error", errors.Join(failure, err))
		}
		over := journal.View(run, func(s *flow.State) bool { return s.Step(request.Step) == nil || !s.Step(request.Step).Open() })
		if over {
			return nil
		}
		return err
	}}
}

// AtDesk is Steps for a role that works on the run's files.
func AtDesk(role events.Role, office *desk.Office, work func(context.Context, *desk.Desk) (events.Report, error)) Actor {
	return Steps(role, office.Secrets, func(ctx context.Context, claim *journal.Claim) (events.Report, error) {
		return office.Work(ctx, claim, work)
	})
}

// perform runs the work until it ends, or until the log shows that the claim has.
func perform(ctx context.Context, claim *journal.Claim, work Work) (report events.Report, err error) {
	if journal.View(claim.Log, func(s *flow.State) bool { return s.Step(claim.Step.Step).Poisoned() }) {
		return report, &events.Stop{Reason: events.ReasonWorkerLost, Detail: "worker after worker died on this step"}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go watchClaim(ctx, claim, stop)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx, claim)
}

// confirmEvery bounds how long a step goes on spending after a cancel or a takeover.
const confirmEvery = time.Second

func watchClaim(ctx context.Context, claim *journal.Claim, fenced func()) {
	tick := time.NewTicker(confirmEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if errors.Is(claim.Confirm(ctx), journal.ErrFenced) {
				fenced()
				return
			}
		}
	}
}

// conclude records how the work ended, and returns nil when the step is over.
func conclude(ctx context.Context, claim *journal.Claim, report events.Report, failure error, secrets *redact.Redactor) error {
	var (
		stop  *events.Stop
		pause *journal.Pause
	)
	switch {
	case failure == nil:
	case ctx.Err() != nil:
		pause = &journal.Pause{Why: "its worker was stopped"}
	case errors.Is(failure, store.ErrFull):
		return failure
	case errors.As(failure, &pause), errors.As(failure, &stop):
	default:
		stop = &events.Stop{Reason: events.ReasonWorkerError, Detail: failure.Error()}
	}
	if pause != nil {
		released := &events.StepReleased{Step: claim.Step.Step, Until: pause.Until, Why: secrets.String(pause.Why)}
		if err := claim.Record(ctx, released); err != nil {
			return err
		}
		return pause
	}
	if stop != nil {
		stop = &events.Stop{Reason: stop.Reason, Detail: secrets.String(stop.Detail)}
	}
	return claim.Record(ctx, &events.StepFinished{Step: claim.Step.Step, Report: report, Stop: stop})
}
