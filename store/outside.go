package store

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// The oldest server with all that the store uses: batch reads without headers came in 2.12.
const minMajor, minMinor = 2, 12

func (s *Store) connectOutside(o Options) (err error) {
	if s.place, err = withoutCredentials(o.URL); err != nil {
		return err
	}
	if (o.Cert == "") != (o.Key == "") {
		return errors.New("a NATS client certificate needs both cert and key")
	}
	options := append(s.link.options(),
		nats.ReconnectWait(100*time.Millisecond),
		// A node that freezes closes no connection. Only missed pings show it.
		nats.PingInterval(3*time.Second),
	)
	if o.Creds != "" {
		options = append(options, nats.UserCredentials(o.Creds))
	}
	if o.Token != "" {
		options = append(options, nats.Token(o.Token))
	}
	if o.CA != "" {
		options = append(options, nats.RootCAs(o.CA))
	}
	if o.Cert != "" {
		options = append(options, nats.ClientCert(o.Cert, o.Key))
	}
	if s.nc, err = nats.Connect(o.URL, options...); err != nil {
		return fmt.Errorf("connect to NATS at %s: %w; check that it is running, and the URL, credentials and TLS settings", s.place, err)
	}
	return s.checkServer()
}

// checkServer refuses a server on which a run would fail only later.
func (s *Store) checkServer() error {
	version := s.nc.ConnectedServerVersion()
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	if major < minMajor || major == minMajor && minor < minMinor {
		return fmt.Errorf("NATS at %s is version %s; upgrade it to %d.%d or later", s.place, version, minMajor, minMinor)
	}
	if enabled, _ := s.nc.ConnectedServerJetStream(); !enabled {
		return fmt.Errorf("NATS at %s has no JetStream; start it with -js", s.place)
	}
	if limit, need := s.nc.MaxPayload(), int64(maxBody+maxHeaders); limit < need {
		return fmt.Errorf("NATS at %s has a max_payload of %d bytes; raise it to at least %d", s.place, limit, need)
	}
	return nil
}

// withoutCredentials returns a list of server URLs in a form that is safe to show.
// It refuses a list in which a part of a password could pass for a host or a path.
func withoutCredentials(list string) (string, error) {
	var shown []string
	for i, server := range strings.Split(strings.Trim(list, ", "), ",") {
		server = strings.TrimSpace(server)
		bare := !strings.Contains(server, "://")
		if bare {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") || i > 0 && bare && u.User != nil {
			return "", errors.New("the NATS URL is malformed: write nats://[user:password@]host:port, and percent-encode the password")
		}
		shown = append(shown, u.Scheme+"://"+u.Host)
	}
	return strings.Join(shown, ","), nil
}
