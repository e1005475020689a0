package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"quartet/events"
)

// Intake stands for a role in Jobs and Backlog. Its jobs are the published issues, in the shared pool.
const Intake events.Role = "intake"

const (
	// maxInbox is how many published issues may wait. Past it, the publisher gets an error.
	maxInbox    = 100_000
	answersKept = 7 * 24 * time.Hour
)

func inboxConfig() jetstream.StreamConfig {
	config := streamConfig(InboxStream, 0, events.SubjectIssues)
	// An issue is as its publisher wrote it, secrets and all, so it goes once it is answered.
	config.Retention, config.MaxMsgs = jetstream.WorkQueuePolicy, maxInbox
	return config
}

func answerConfig() jetstream.StreamConfig {
	config := streamConfig(AnswerStream, 0, events.SubjectAccepted, events.SubjectRejected)
	config.MaxAge = answersKept
	return config
}

// OpenInbox makes sure that a published issue is kept from now on. With an outside server, Open has done so.
func (s *Store) OpenInbox(ctx context.Context) error { return s.ensure(ctx, s.inbox) }

// Accept tells publishers that an issue has a run.
func (s *Store) Accept(ctx context.Context, answer events.Accepted) error {
	return s.answer(ctx, events.SubjectAccepted, encode(answer))
}

// Reject tells publishers that an issue starts nothing.
func (s *Store) Reject(ctx context.Context, answer events.Rejected) error {
	return s.answer(ctx, events.SubjectRejected, encode(answer))
}

func (s *Store) answer(ctx context.Context, subject string, body []byte) error {
	if err := s.publish(ctx, s.answers, subject, body); err != nil {
		return fmt.Errorf("answer on %s: %w", subject, err)
	}
	return nil
}
