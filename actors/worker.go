// Package actors is the one job loop that every service shares: take a job, keep it
// alive, claim its step, do the work, record the end, and only then acknowledge.
package actors

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"quartet/events"
	"quartet/internal/journal"
	"quartet/store"
)

// Worker is one process's place in a pool.
type Worker struct {
	ID    string
	Store *store.Store
	Runs  *journal.Cache
	Pool  events.Pool
	// Slots is how many jobs of each role the worker takes at once.
	Slots int
	// Lease is how long a silent worker keeps a job.
	Lease time.Duration
	Log   *slog.Logger
	// Draining, when closed, makes the worker take no more jobs and hand over the ones that it has.
	Draining <-chan struct{}

	// held maps the event of each job in hand to its *holding.
	held sync.Map
}

// Actor serves the jobs of one role. When Act returns nil the job is done; otherwise it comes again.
type Actor struct {
	Role events.Role
	Act  func(ctx context.Context, w *Worker, run *journal.Run, job events.Event) error
}

// Serve runs an actor until ctx ends or the worker has drained.
func (w *Worker) Serve(ctx context.Context, actor Actor) error {
	taking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-w.Draining:
			stop()
		case <-taking.Done():
		}
	}()

	var running sync.WaitGroup
	defer running.Wait()
	queue, slots := w.Store.Jobs(w.Pool, actor.Role, w.Lease), make(chan struct{}, w.Slots)
	for {
		select {
		case slots <- struct{}{}:
		case <-taking.Done():
			return nil
		}
		job, err := queue.Next(taking)
		if err != nil {
			if taking.Err() != nil {
				return nil
			}
			return err
		}
		running.Go(func() {
			defer func() { <-slots }()
			w.handle(ctx, actor, job)
		})
	}
}

// retryAfter is the wait before a job that could not be recorded comes again.
const retryAfter = 2 * time.Second

func (w *Worker) handle(ctx context.Context, actor Actor, job *store.Job) {
	held := w.hold(job)
	if held == nil {
		return
	}
	run, giveBack := w.Runs.Borrow(job.Run)
	defer giveBack()
	err := run.Reach(ctx, job.Event.Seq)
	if err == nil {
		err = actor.Act(ctx, w, run, job.Event)
	}
	job = w.release(held)

	log := w.Log.With("run", job.Run, "role", actor.Role, "seq", job.Event.Seq)
	var pause *journal.Pause
	switch {
	case err == nil, errors.Is(err, journal.ErrNoRun):
		err = job.Ack()
	case errors.Is(err, journal.ErrFenced):
		// Acknowledgements are not fenced, so one from here would clear the new holder's job.
		log.Info("another worker took the step over")
		return
	case errors.As(err, &pause):
		err = job.Retry(max(time.Until(pause.Until), 0))
	case ctx.Err() != nil:
		err = job.Retry(0)
	default:
		log.Error("the job failed, and will be tried again", "error", err)
		err = job.Retry(retryAfter)
	}
	if err != nil {
		log.Debug("the job will come again when its lease ends", "error", err)
	}
}
