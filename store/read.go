package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"quartet/events"
)

const (
	// minShare is the fewest events that are worth a goroutine to decode.
	minShare = 64
	// recheck is how often a follower looks unprompted, since an announcement can get lost in a cluster.
	recheck = 2 * time.Second
)

// Read calls each for every event after the cursor, in order, up to the run's
// current end. It checks that each event follows the one before. An error from
// each ends the reading, and is returned as it is. An unknown run has no events.
func (s *Store) Read(ctx context.Context, run string, after Cursor, each func(events.Event, Cursor) error) error {
	if err := checkToken("run id", run); err != nil {
		return err
	}
	r := reader{store: s, run: run, at: after, each: each}
	return r.catchUp(ctx)
}

// Follow is Read, and then goes on with each new event until ctx ends or each returns an error.
func (s *Store) Follow(ctx context.Context, run string, after Cursor, each func(events.Event, Cursor) error) error {
	if err := checkToken("run id", run); err != nil {
		return err
	}
	news := make(chan struct{}, 1)
	sub, err := s.nc.Subscribe(storedPrefix+events.RunFilter(run), func(*nats.Msg) {
		select {
		case news <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return fmt.Errorf("follow run %s: %w", run, err)
	}
	defer func() { _ = sub.Unsubscribe() }()
	r := reader{store: s, run: run, at: after, each: each}
	for {
		session := s.link.session()
		if err := r.catchUp(ctx); r.stopped || err != nil && !errors.Is(err, ErrUnavailable) {
			return err
		}
		select {
		case <-news:
		case <-session.Done():
		case <-time.After(recheck):
		case <-s.open.Done():
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// reader moves a cursor through a run.
type reader struct {
	store *Store
	run   string
	at    Cursor
	each  func(events.Event, Cursor) error
	// stopped is set once each has returned an error.
	stopped bool
}

// fetched is a page, or the reason why there is none.
type fetched struct {
	page
	err error
}

// catchUp has the server send the next page while it decodes and delivers one.
func (r *reader) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fetch := func(after mark) (p fetched) {
		p.page, p.err = r.store.fetch(ctx, r.run, after)
		return p
	}
	p := fetch(r.at.mark)
	for p.err == nil {
		if !p.more {
			return r.deliver(ctx, p.page)
		}
		next, after := make(chan fetched, 1), p.last
		go func() { next <- fetch(after) }()
		if err := r.deliver(ctx, p.page); err != nil {
			return err
		}
		p = <-next
	}
	return fmt.Errorf("read run %s: %w", r.run, p.err)
}

// decodeAll uses every core, since JSON is most of what a replay costs.
// An event that it leaves without data is for unpack to fetch, or to explain.
func decodeAll(bodies [][]byte) []events.Event {
	all := make([]events.Event, len(bodies))
	share := max(minShare, len(bodies)/runtime.GOMAXPROCS(0)+1)
	decodeShare := func(from int) {
		for i := from; i < min(from+share, len(bodies)); i++ {
			if !isSpilled(bodies[i]) {
				all[i], _ = events.Decode(bodies[i])
			}
		}
	}
	var wg sync.WaitGroup
	for from := share; from < len(bodies); from += share {
		wg.Go(func() { decodeShare(from) })
	}
	decodeShare(0)
	wg.Wait()
	return all
}

// deliver passes on the events of a page that begins at the cursor's mark.
func (r *reader) deliver(ctx context.Context, p page) error {
	first, all := r.at.mark.seq+1, decodeAll(p.bodies)
	for i := r.at.Seq - r.at.mark.seq; i < len(all); i++ {
		e, err := r.verified(ctx, all[i], p.bodies[i])
		if err != nil {
			return fmt.Errorf("read event %d of run %s: %w", first+i, r.run, err)
		}
		r.at.Seq, r.at.ID = e.Seq, e.ID
		if i == len(all)-1 {
			r.at.mark = p.last
		}
		if err := r.each(e, r.at); err != nil {
			r.stopped = true
			return err
		}
	}
	if len(all) > 0 {
		r.at.mark = p.last
	}
	return nil
}

func (r *reader) verified(ctx context.Context, e events.Event, body []byte) (_ events.Event, err error) {
	if e.Data == nil {
		if e, err = r.store.unpack(ctx, body); err != nil {
			return e, err
		}
	}
	if e.Run != r.run || e.Seq != r.at.Seq+1 || e.Prev != r.at.ID {
		return e, fmt.Errorf("%w: after %q comes event %d of run %q, which follows %q", ErrDamaged, r.at.ID, e.Seq, e.Run, e.Prev)
	}
	return e, nil
}

// Runs returns the id of every run that has started, oldest first.
func (s *Store) Runs(ctx context.Context) ([]string, error) {
	info, err := s.info(ctx, LogStream, events.TypeFilter(new(events.RunStarted).Type()))
	if err != nil {
		return nil, fmt.Errorf("list the runs: %w", err)
	}
	runs := make([]string, 0, len(info.State.Subjects))
	for subject := range info.State.Subjects {
		runs = append(runs, events.RunOf(subject))
	}
	// A ULID begins with its time.
	slices.Sort(runs)
	return slices.Compact(runs), nil
}
