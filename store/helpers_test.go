package store_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"quartet/events"
	"quartet/store"
)

const (
	// forever is a lease that no test outlasts.
	forever = time.Hour
	// quiet is how long a test listens to conclude that nothing comes.
	quiet = 150 * time.Millisecond
	chunk = 512 << 10
)

// bounded turns a hang into a failure.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func note(text string) events.Data { return &events.PromptSent{Text: text} }

func request(step int) events.Data { return &events.StepRequested{Step: step, Role: events.Coder} }

// writer appends to one run.
type writer struct {
	t     testing.TB
	store *store.Store
	run   string
	pool  events.Pool
	at    store.Cursor
	added []events.Event
}

func newRun(t testing.TB, s *store.Store) *writer {
	return &writer{t: t, store: s, run: events.NewID(), pool: events.SharedPool}
}

func newForegroundRun(t testing.TB, s *store.Store) *writer {
	w := newRun(t, s)
	w.pool = events.Pool(w.run)
	return w
}

func (w *writer) add(data ...events.Data) *writer {
	w.t.Helper()
	ctx := bounded(w.t)
	for _, d := range data {
		e, at, err := w.store.Append(ctx, w.at, events.New(w.run, d), w.pool)
		require.NoError(w.t, err)
		w.at, w.added = at, append(w.added, e)
	}
	return w
}

func readFrom(t testing.TB, s *store.Store, run string, after store.Cursor) (all []events.Event, cursors []store.Cursor) {
	t.Helper()
	require.NoError(t, s.Read(bounded(t), run, after, func(e events.Event, at store.Cursor) error {
		all, cursors = append(all, e), append(cursors, at)
		return nil
	}))
	return all, cursors
}

func read(t testing.TB, s *store.Store, run string) []events.Event {
	t.Helper()
	all, _ := readFrom(t, s, run, store.Cursor{})
	return all
}

func ignore(events.Event, store.Cursor) error { return nil }

// follow returns a function that waits for the run's next event.
func follow(t *testing.T, s *store.Store, run string) func() events.Event {
	ctx, seen, ended := bounded(t), make(chan events.Event, 10_000), make(chan error, 1)
	go func() {
		ended <- s.Follow(ctx, run, store.Cursor{}, func(e events.Event, _ store.Cursor) error {
			seen <- e
			return nil
		})
	}()
	return func() (e events.Event) {
		t.Helper()
		select {
		case e = <-seen:
		case err := <-ended:
			require.FailNow(t, "Follow ended", "%v", err)
		}
		return e
	}
}

func next(t testing.TB, q *store.Queue) *store.Job {
	t.Helper()
	job, err := q.Next(bounded(t))
	require.NoError(t, err)
	return job
}

func step(job *store.Job) int { return job.Event.Data.(*events.StepRequested).Step }

func requireNoJob(t *testing.T, q *store.Queue) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), quiet)
	defer cancel()
	job, err := q.Next(ctx)
	require.Nil(t, job)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func put(t testing.TB, s *store.Store, content string) string {
	t.Helper()
	name, err := s.PutBlob(bounded(t), strings.NewReader(content))
	require.NoError(t, err)
	return name
}

func get(ctx context.Context, s *store.Store, name string) (string, error) {
	blob, err := s.GetBlob(ctx, name)
	if err != nil {
		return "", err
	}
	defer blob.Close()
	content, err := io.ReadAll(blob)
	return string(content), err
}

func token(t testing.TB, s *store.Store) string {
	t.Helper()
	text, err := os.ReadFile(s.TokenFile())
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

// behind connects to an embedded store's server as a plain NATS client.
func behind(t testing.TB, s *store.Store) jetstream.JetStream {
	t.Helper()
	l, err := s.Listen("127.0.0.1:0")
	require.NoError(t, err)
	return connect(t, l.Addr().String(), nats.Token(token(t, s)))
}

func connect(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(url, options...)
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	return js
}

func stream(t testing.TB, js jetstream.JetStream, name string) jetstream.Stream {
	t.Helper()
	st, err := js.Stream(bounded(t), name)
	require.NoError(t, err)
	return st
}

// plant stores a message with no guard.
func plant(t testing.TB, js jetstream.JetStream, subject string, body []byte) {
	t.Helper()
	_, err := js.Publish(bounded(t), subject, body)
	require.NoError(t, err)
}

// plantRun stores a long run quickly, and returns its id.
func plantRun(t testing.TB, js jetstream.JetStream, length int, data events.Data) string {
	t.Helper()
	run, prev := events.NewID(), ""
	for seq := 1; seq <= length; seq++ {
		e := events.New(run, data)
		e.Seq, e.Prev, prev = seq, prev, e.ID
		body, err := e.Encode()
		require.NoError(t, err)
		if seq%1000 == 0 || seq == length {
			plant(t, js, e.Subject(events.NoPool), body)
		} else {
			require.NoError(t, js.Conn().Publish(e.Subject(events.NoPool), body))
		}
	}
	return run
}
