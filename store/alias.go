package store

import (
	"context"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
)

// SetAlias lets Alias find a blob by another name, which is any text.
func (s *Store) SetAlias(ctx context.Context, alias, blob string) error {
	if err := checkToken("blob name", blob); err != nil {
		return err
	}
	if err := s.publish(ctx, s.blobs, aliasPrefix+hashToken(alias), []byte(blob)); err != nil {
		return fmt.Errorf("set alias %q: %w", alias, err)
	}
	return nil
}

// Alias returns the blob that an alias was last set to, and pins it as PutBlob would.
// It returns ErrNotFound when the alias is unknown, and also when its blob is gone.
func (s *Store) Alias(ctx context.Context, alias string) (blob string, err error) {
	if err := s.ensure(ctx, s.blobs); err != nil {
		return "", err
	}
	msg, err := s.ask(ctx, BlobStream, server.JSApiMsgGetRequest{LastFor: aliasPrefix + hashToken(alias)})
	if err == nil {
		blob = string(msg.Data)
		err = s.pin(ctx, blob)
	}
	if err == nil {
		err = s.findBlob(ctx, blob)
	}
	if err != nil {
		return "", fmt.Errorf("alias %q: %w", alias, err)
	}
	return blob, nil
}
