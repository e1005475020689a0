package store

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// Listener passes TCP connections on to the embedded server.
type Listener struct {
	socket net.Listener
	cancel context.CancelFunc
	relays sync.WaitGroup
}

func forward(socket net.Listener, dial func() (net.Conn, error)) *Listener {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Listener{socket: socket, cancel: cancel}
	l.relays.Go(func() {
		for ctx.Err() == nil {
			client, err := socket.Accept()
			if err != nil {
				// Short of Close, this is a lack of file descriptors, which passes.
				_ = pause(ctx, 50*time.Millisecond)
				continue
			}
			l.relays.Go(func() { relay(ctx, client, dial) })
		}
	})
	return l
}

// relay copies both ways until either side hangs up or ctx ends.
func relay(ctx context.Context, client net.Conn, dial func() (net.Conn, error)) {
	defer client.Close()
	upstream, err := dial()
	if err != nil {
		return
	}
	hangUp := func() {
		_ = client.Close()
		_ = upstream.Close()
	}
	defer context.AfterFunc(ctx, hangUp)()
	var wg sync.WaitGroup
	wg.Go(func() {
		_, _ = io.Copy(upstream, client)
		hangUp()
	})
	_, _ = io.Copy(client, upstream)
	hangUp()
	wg.Wait()
}

// Addr returns the address that clients connect to.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Close stops listening, and disconnects the clients.
func (l *Listener) Close() error {
	l.cancel()
	err := l.socket.Close()
	l.relays.Wait()
	return err
}
