package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"quartet/events"
)

const (
	pageEvents = 8192
	pageBytes  = 2 << 20
	// maxPages keeps what the server has queued for this process far below the 64 MiB at which it hangs up.
	maxPages = 8
)

// page is a stretch of one run's events, as stored.
type page struct {
	bodies [][]byte
	// last is the stream sequence of the last of them.
	last uint64
	more bool
}

// fetch returns the events after a stream sequence. It uses no consumer, so it costs a
// cluster no consensus and leaves nothing behind. Without headers, it is faster too.
func (s *Store) fetch(ctx context.Context, run string, after uint64) (p page, err error) {
	query := server.JSApiMsgGetRequest{Seq: after + 1, NextFor: events.RunFilter(run), NoHeaders: true}
	select {
	case s.pages <- struct{}{}:
		defer func() { <-s.pages }()
	case <-ctx.Done():
		return page{}, ctx.Err()
	}
	err = s.do(ctx, func(ctx context.Context) error {
		p, err = s.fetchBatch(ctx, query)
		return err
	})
	if err != nil || p.more || s.embedded != nil {
		return p, err
	}
	// Any replica may have answered, and only the leader knows where the run ends.
	query.Seq = max(after, p.last) + 1
	missed, err := s.ask(ctx, LogStream, query)
	if errors.Is(err, ErrNotFound) {
		return p, nil
	}
	if err != nil {
		return page{}, err
	}
	return page{bodies: append(p.bodies, missed.Data), last: missed.Sequence, more: true}, nil
}

// fetchBatch counts a batch only when the server has marked its end.
func (s *Store) fetchBatch(ctx context.Context, query server.JSApiMsgGetRequest) (page, error) {
	var bodies [][]byte
	end := make(chan *nats.Msg, 1)
	sub, err := s.nc.Subscribe(s.nc.NewInbox(), func(msg *nats.Msg) {
		if status(msg) == "" {
			bodies = append(bodies, msg.Data)
			return
		}
		select {
		case end <- msg:
		default:
		}
	})
	if err != nil {
		return page{}, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	query.Batch, query.MaxBytes = pageEvents, pageBytes
	if err := s.nc.PublishRequest(fmt.Sprintf(server.JSDirectMsgGetT, LogStream), sub.Subject, encode(query)); err != nil {
		return page{}, err
	}
	select {
	case msg := <-end:
		return endPage(bodies, msg)
	case <-ctx.Done():
		return page{}, ctx.Err()
	}
}

func endPage(bodies [][]byte, end *nats.Msg) (page, error) {
	switch status(end) {
	case statusNotFound:
		return page{}, nil
	case statusEndOfBatch:
		last, err := strconv.ParseUint(end.Header.Get(server.JSLastSequence), 10, 64)
		return page{bodies: bodies, last: last, more: end.Header.Get(server.JSNumPending) != "0"}, err
	default:
		return page{}, interrupted(end)
	}
}
