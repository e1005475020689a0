package store

import (
	"bytes"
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
	// last is the place of the last of them.
	last mark
	more bool
}

// fetch returns the events after a mark. It uses no consumer, so it costs a
// cluster no consensus and leaves nothing behind. Without headers, it is faster too.
//
// It first asks the leader where the run ends, and then for no more events than that. A server that is
// asked for one more looks through all the rest of a large log, from disk, and takes no write meanwhile.
func (s *Store) fetch(ctx context.Context, run string, after mark) (page, error) {
	select {
	case s.pages <- struct{}{}:
		defer func() { <-s.pages }()
	case <-ctx.Done():
		return page{}, ctx.Err()
	}
	filter := events.RunFilter(run)
	end, err := s.ask(ctx, LogStream, server.JSApiMsgGetRequest{LastFor: filter})
	switch {
	case errors.Is(err, ErrNotFound), err == nil && end.Sequence <= after.stream:
		return page{}, nil
	case err != nil:
		return page{}, err
	case end.Sequence == after.stream+1:
		return page{bodies: [][]byte{end.Data}, last: mark{after.seq + 1, end.Sequence}}, nil
	}

	query := server.JSApiMsgGetRequest{Seq: after.stream + 1, NextFor: filter, NoHeaders: true}
	size := pageEvents
	if left := peekSeq(end.Data) - after.seq; left > 0 {
		size = min(size, left)
	}
	var p page
	err = s.do(ctx, func(ctx context.Context) error {
		p, err = s.fetchBatch(ctx, query, size)
		return err
	})
	if err == nil && len(p.bodies) == 0 {
		// A replica that lags has answered, or the run was cleared just now.
		var next *server.StoredMsg
		if next, err = s.ask(ctx, LogStream, query); err == nil {
			p = page{bodies: [][]byte{next.Data}, last: mark{stream: next.Sequence}}
		} else if errors.Is(err, ErrNotFound) {
			return page{}, nil
		}
	}
	p.last.seq, p.more = after.seq+len(p.bodies), p.last.stream < end.Sequence
	return p, err
}

// peekSeq reads the seq in an envelope, or gives 0. It only sizes a request, so it may be wrong.
func peekSeq(body []byte) int {
	_, rest, _ := bytes.Cut(body, []byte(`"seq":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	seq, _ := strconv.Atoi(string(digits))
	return seq
}

// fetchBatch counts a batch only when the server has marked its end.
func (s *Store) fetchBatch(ctx context.Context, query server.JSApiMsgGetRequest, size int) (page, error) {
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
	query.Batch, query.MaxBytes = size, pageBytes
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
		return page{bodies: bodies, last: mark{stream: last}}, err
	default:
		return page{}, interrupted(end)
	}
}
