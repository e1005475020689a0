// Package events is Quartet's public vocabulary: the envelope, each event, the
// values that events carry, and the NATS subjects that they travel on.
package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"
)

// Version is the stored format that this build writes, and the newest that it reads.
const Version = 1

// Event is one entry in a run's log.
type Event struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Run     string `json:"run"`
	// Seq counts from 1 within the run.
	Seq int `json:"seq"`
	// Prev is the ID of the event before, so a gap or a second writer shows on replay.
	Prev string    `json:"prev,omitempty"`
	Type Type      `json:"type"`
	Time time.Time `json:"time"`
	Data Data      `json:"data"`
}

// Data is the payload of an event. It is always a pointer to one of this package's event structs.
type Data interface {
	Type() Type
}

// NewID returns a fresh ULID, for a run or an event.
func NewID() string { return ulid.Make().String() }

// New wraps data in an envelope. The store gives it a place in the run.
func New(run string, data Data) Event {
	return Event{Version: Version, ID: NewID(), Run: run, Type: data.Type(), Time: time.Now().UTC(), Data: data}
}

// NewerFormatError reports an event that a later Quartet wrote.
type NewerFormatError struct{ Version int }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("stored format version %d is newer than this Quartet reads (version %d); upgrade Quartet", e.Version, Version)
}

// Encode returns the stored form of the event: one line of JSON, with no newline.
func (e Event) Encode() ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(e); err != nil {
		return nil, fmt.Errorf("encode %s event: %w", e.Type, err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Decode reads the stored form of an event.
func Decode(stored []byte) (Event, error) {
	// With the payload made beforehand, one pass reads it all.
	if t := peekType(stored); payloads[t] != nil {
		e := Event{Data: t.Payload()}
		if unmarshal(stored, &e) == nil && e.Type == t && e.Data != nil && e.Version <= Version {
			return e, nil
		}
	}
	return decodeInParts(stored)
}

// unmarshal takes half the time of encoding/json, which is most of what a replay costs. The
// options let through all that Encode does, since a provider's native turn is stored as it came.
func unmarshal(text []byte, into any) error {
	return jsonv2.Unmarshal(text, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// peekType finds the type where Encode puts it. For any other layout it may be wrong.
func peekType(stored []byte) Type {
	envelope, _, found := bytes.Cut(stored, []byte(`,"data":{`))
	if !found {
		return ""
	}
	_, rest, _ := bytes.Cut(envelope, []byte(`"type":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return Type(name)
}

// decodeInParts takes the fields in any order, and can say what is wrong with them.
func decodeInParts(stored []byte) (Event, error) {
	var envelope struct {
		Event
		Data json.RawMessage `json:"data"`
	}
	err := unmarshal(stored, &envelope)
	e := envelope.Event
	if e.Version > Version {
		return Event{}, &NewerFormatError{e.Version}
	}
	if err != nil {
		return Event{}, fmt.Errorf("decode event: %w", err)
	}
	if e.Data = e.Type.Payload(); e.Data == nil {
		return Event{}, fmt.Errorf("event %d has the unknown type %q", e.Seq, e.Type)
	}
	if err := unmarshal(envelope.Data, e.Data); err != nil {
		return Event{}, fmt.Errorf("decode event %d (%s): %w", e.Seq, e.Type, err)
	}
	return e, nil
}
