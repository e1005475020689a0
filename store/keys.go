package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const keyPrefix = "quartet.key."

// KeyRecord says which run last took a submission's key, and for what content.
type KeyRecord struct {
	Run     string `json:"run"`
	Content string `json:"content"`

	sequence uint64
}

// LastKey returns the latest claim of a key, or the zero record. A key is any text.
func (s *Store) LastKey(ctx context.Context, key string) (KeyRecord, error) {
	msg, err := s.ask(ctx, LogStream, server.JSApiMsgGetRequest{LastFor: keyPrefix + hashToken(key)})
	if errors.Is(err, ErrNotFound) {
		return KeyRecord{}, nil
	}
	if err != nil {
		return KeyRecord{}, fmt.Errorf("look up the submission's key: %w", err)
	}
	record := KeyRecord{sequence: msg.Sequence}
	if err := json.Unmarshal(msg.Data, &record); err != nil {
		return KeyRecord{}, fmt.Errorf("read %s: %w: %w", msg.Subject, ErrDamaged, err)
	}
	return record, nil
}

// ClaimKey gives a key to a run, if last is still its latest claim. Otherwise it
// returns ErrConflict, unless the claim that followed last is this very one.
func (s *Store) ClaimKey(ctx context.Context, key string, last KeyRecord, run, content string) error {
	if err := checkToken("run id", run); err != nil {
		return err
	}
	claim := &nats.Msg{Subject: keyPrefix + hashToken(key), Data: encode(KeyRecord{Run: run, Content: content})}
	_, err := s.publishAfter(ctx, claim, claim.Subject, last.sequence)
	if errors.Is(err, ErrConflict) {
		var winner *server.StoredMsg
		winner, err = s.ask(ctx, LogStream, server.JSApiMsgGetRequest{Seq: last.sequence + 1, NextFor: claim.Subject})
		if errors.Is(err, ErrNotFound) || err == nil && !bytes.Equal(winner.Data, claim.Data) {
			err = ErrConflict
		}
	}
	if err != nil {
		return fmt.Errorf("claim the submission's key for run %s: %w", run, err)
	}
	return nil
}
