package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"quartet/events"
)

const (
	pullExpiry = 30 * time.Second
	// The server sends a heartbeat to a waiting pull. Silence means that the pull was lost with a node.
	pullHeartbeat = time.Second
	pullSilence   = 3 * pullHeartbeat
	// maxPulls is how many processes may wait for one role's jobs.
	maxPulls = 10_000
	// minIdle is the least time for which a foreground consumer outlasts a killed process.
	minIdle = 5 * time.Second
)

// pull waits for one delivery. It returns none when the pull expired or was lost.
func (q *Queue) pull() (*nats.Msg, error) {
	s := q.store
	if err := q.ensureConsumer(); err != nil {
		return nil, err
	}
	var msg *nats.Msg
	err := s.try(context.Background(), pullExpiry+pullSilence, func(ctx context.Context) (err error) {
		msg, err = q.request(ctx)
		return err
	})
	if !passing(err) {
		return msg, err
	}
	// The consumer may be gone. If it keeps failing, a pause keeps this from spinning.
	q.dropConsumer()
	if q.failingSince.IsZero() {
		q.failingSince = time.Now()
	}
	_ = backOff(s.open, q.failingSince)
	return nil, nil
}

func (q *Queue) request(ctx context.Context) (*nats.Msg, error) {
	nc := q.store.nc
	sub, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	request := server.JSApiConsumerGetNextRequest{Batch: 1, Expires: pullExpiry, Heartbeat: pullHeartbeat}
	err = nc.PublishRequest(fmt.Sprintf(server.JSApiRequestNextT, q.source.stream.config.Name, q.consumer), sub.Subject, encode(request))
	for err == nil {
		var msg *nats.Msg
		if msg, err = nextWithin(ctx, sub, pullSilence); err != nil {
			break
		}
		switch status(msg) {
		case statusHeartbeat:
			q.failingSince = time.Time{}
		case "":
			q.failingSince = time.Time{}
			_ = sub.Unsubscribe()
			return msg, nil
		case statusExpired:
			_ = sub.Unsubscribe()
			return nil, nil
		default:
			err = interrupted(msg)
		}
	}
	q.abandon(sub)
	return nil, err
}

func nextWithin(ctx context.Context, sub *nats.Subscription, d time.Duration) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	return sub.NextMsgWithContext(ctx)
}

// abandon ends a pull, and gives back a job that was already on its way.
func (q *Queue) abandon(sub *nats.Subscription) {
	defer func() { _ = sub.Unsubscribe() }()
	if sub.Drain() != nil {
		return
	}
	q.store.flush()
	for {
		msg, err := sub.NextMsg(0)
		if err != nil {
			return
		}
		if status(msg) == "" {
			_ = q.store.giveBack(msg.Reply, 0)
		}
	}
}

func (q *Queue) ensureConsumer() error {
	if q.consumer != "" {
		return nil
	}
	s := q.store
	if err := s.ensure(context.Background(), q.source.stream); err != nil {
		return err
	}
	return s.do(context.Background(), func(ctx context.Context) error {
		consumer, err := s.js.CreateOrUpdateConsumer(ctx, q.source.stream.config.Name, q.consumerConfig())
		if err == nil {
			q.consumer = consumer.CachedInfo().Name
		}
		return err
	})
}

func (q *Queue) consumerConfig() jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		FilterSubject: q.source.filter,
		AckPolicy:     jetstream.AckExplicitPolicy,
		AckWait:       q.lease,
		// The log counts attempts. A limit here would drop a job without a trace.
		MaxDeliver: -1,
		// Jobs that are put off count as pending, and must not hold up the rest.
		MaxAckPending: -1,
		MaxWaiting:    maxPulls,
	}
	if q.pool == events.SharedPool {
		config.Durable = string(q.role)
		return config
	}
	// A new name each time, because the last consumer may sit on a node that is down.
	config.Name = string(q.role) + "-" + events.NewID()
	config.MemoryStorage, config.Replicas = true, 1
	config.InactiveThreshold = max(q.lease, minIdle)
	return config
}

// dropConsumer forgets the consumer, and deletes a foreground one. If that fails, it expires.
func (q *Queue) dropConsumer() {
	name := q.consumer
	q.consumer = ""
	if name == "" || q.pool == events.SharedPool || !q.store.nc.IsConnected() {
		return
	}
	ctx, cancel := context.WithTimeout(q.store.link.session(), briefly)
	defer cancel()
	_ = q.store.js.DeleteConsumer(ctx, LogStream, name)
}
