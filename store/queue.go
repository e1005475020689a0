package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"quartet/events"
)

// unreadableDelay keeps a job that this build cannot read out of the way, but on offer to a newer one.
const unreadableDelay = time.Minute

// Queue hands out the jobs of one role in one pool. A job is an event in the log.
// Delivery is at least once, and an acknowledgement is no fence: claims in the log are.
type Queue struct {
	store *Store
	pool  events.Pool
	role  events.Role
	lease time.Duration
	// turn is held during a pull, so a queue has one request waiting however many goroutines call Next.
	turn chan struct{}
	// consumer is "" until it is known to exist. Like failingSince, it belongs to whoever holds turn.
	consumer     string
	failingSince time.Time
	// ledger is nil in the shared pool.
	ledger *ledger
}

// Jobs returns a queue. A job that gets no sign of life for the lease is handed out again.
//
// All queues of a role in the shared pool draw on one durable consumer. In a foreground
// pool, each Queue hands out every job of the run from its start, whatever others did.
func (s *Store) Jobs(pool events.Pool, role events.Role, lease time.Duration) *Queue {
	q := &Queue{store: s, pool: pool, role: role, lease: lease, turn: make(chan struct{}, 1)}
	if pool != events.SharedPool {
		q.ledger = &ledger{entries: map[uint64]ledgerEntry{}}
	}
	s.onClose(q.close)
	return q
}

func checkJobs(pool events.Pool, role events.Role) error {
	return errors.Join(checkToken("pool", string(pool)), checkToken("role", string(role)))
}

// Next waits for one job, and takes none ahead. It fails only when ctx ends, at Close, or for a lasting fault.
func (q *Queue) Next(ctx context.Context) (*Job, error) {
	if err := checkJobs(q.pool, q.role); err != nil {
		return nil, err
	}
	if q.lease <= 0 {
		return nil, fmt.Errorf("the lease must be positive, not %s", q.lease)
	}
	for ctx.Err() == nil {
		job, err := q.take(ctx)
		if job != nil {
			return job, nil
		}
		if err != nil && !errors.Is(err, ErrUnavailable) {
			return nil, fmt.Errorf("wait for a %s job: %w", q.role, err)
		}
	}
	return nil, ctx.Err()
}

// take makes one pull. The server cannot be told to forget a pull, and would lease a job to
// one that nobody listens to. So the pull outlives ctx, and gives back what comes too late.
func (q *Queue) take(ctx context.Context) (*Job, error) {
	select {
	case q.turn <- struct{}{}:
	case <-q.store.open.Done():
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, nil
	}
	type result struct {
		job *Job
		err error
	}
	taken := make(chan result)
	go func() {
		defer func() { <-q.turn }()
		job, err := q.pullJob()
		select {
		case taken <- result{job, err}:
		case <-ctx.Done():
			if job != nil {
				_ = job.Retry(0)
			}
		}
	}()
	select {
	case r := <-taken:
		return r.job, r.err
	case <-ctx.Done():
		return nil, nil
	}
}

// pullJob returns no job and no error when the pull brought nothing to do.
func (q *Queue) pullJob() (*Job, error) {
	msg, err := q.pull()
	if msg == nil {
		return nil, err
	}
	job, err := q.admit(msg)
	if job == nil {
		return nil, err
	}
	job.Event, err = q.store.unpack(q.store.open, msg.Data)
	switch {
	case err == nil:
		return job, nil
	case q.store.open.Err() != nil || errors.Is(err, ErrUnavailable):
		_ = job.Retry(0)
		return nil, nil
	default:
		slog.Error("cannot read a job; it is put off", "run", job.Run, "role", q.role, "for", unreadableDelay, "error", err)
		_ = job.Retry(unreadableDelay)
		return nil, nil
	}
}

// admit returns no job for a delivery that only repeats what the ledger knows.
func (q *Queue) admit(msg *nats.Msg) (*Job, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, err
	}
	job := &Job{Run: events.RunOf(msg.Subject), queue: q, sequence: meta.Sequence.Stream, reply: msg.Reply}
	if q.ledger == nil {
		return job, nil
	}
	if answer := q.ledger.delivered(job, q.lease); answer != nil {
		_ = q.store.nc.Publish(msg.Reply, answer)
		return nil, nil
	}
	return job, nil
}

// close waits for the pull to end, as it does when the store closes.
func (q *Queue) close() {
	select {
	case q.turn <- struct{}{}:
		q.dropConsumer()
	case <-time.After(2 * briefly):
	}
}
