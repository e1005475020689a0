package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A blob is stored in chunks of maxBody bytes, on quartet.blob.<sha256>.<index>. The last
// chunk is shorter, and may be empty. Chunk 0 is written last, so a blob that has it is whole.
//
// JetStream's object store is not used: racing puts of one name each leave a copy,
// and neither a put nor a get survives a reconnect.
const (
	blobPrefix  = "quartet.blob."
	aliasPrefix = "quartet.alias."
)

func chunkSubject(name string, index int) string {
	return blobPrefix + name + "." + strconv.Itoa(index)
}

// PutBlob stores all of r, from its start, and returns its name: its SHA-256 in hex.
func (s *Store) PutBlob(ctx context.Context, r io.ReadSeeker) (string, error) {
	source, err := survey(r)
	if err == nil {
		err = s.putChunks(ctx, source)
	}
	if err != nil {
		return "", fmt.Errorf("store a blob: %w", err)
	}
	return source.name, nil
}

func (s *Store) putChunks(ctx context.Context, source *blobSource) error {
	if err := s.ensure(ctx, s.blobs); err != nil {
		return err
	}
	reused, err := s.fillIn(ctx, source)
	if !reused || err != nil {
		return err
	}
	if err := s.pin(ctx, source.name); err != nil {
		return err
	}
	// A sweep may have come before the pin.
	_, err = s.fillIn(ctx, source)
	return err
}

// fillIn stores the chunks that are missing, and reports whether any was there already.
func (s *Store) fillIn(ctx context.Context, source *blobSource) (reused bool, err error) {
	if len(source.sums) > 1 {
		if err := s.findBlob(ctx, source.name); !errors.Is(err, ErrNotFound) {
			return true, err
		}
	}
	for index, sum := range slices.Backward(source.sums) {
		data, err := source.chunk(index)
		if err != nil {
			return false, err
		}
		// A chunk is never replaced, so a wrong one would spoil the name for good.
		if crc32.ChecksumIEEE(data) != sum {
			return false, errors.New("its content changed while it was read")
		}
		msg := &nats.Msg{Subject: chunkSubject(source.name, index), Data: data}
		if _, err := s.publishAfter(ctx, msg, msg.Subject, 0); errors.Is(err, ErrConflict) {
			reused = true
		} else if err != nil {
			return false, err
		}
	}
	return reused, nil
}

// findBlob asks the leader, because a replica may still have a blob that was swept.
func (s *Store) findBlob(ctx context.Context, name string) error {
	_, err := s.ask(ctx, BlobStream, server.JSApiMsgGetRequest{LastFor: chunkSubject(name, 0)})
	return err
}

// blobSource is content that has been read once, to name it.
type blobSource struct {
	r    io.ReadSeeker
	buf  []byte
	name string
	sums []uint32
}

func survey(r io.ReadSeeker) (*blobSource, error) {
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	source := &blobSource{r: r, buf: make([]byte, min(size, maxBody))}
	digest := sha256.New()
	for index, more := 0, true; more; index++ {
		data, err := source.chunk(index)
		if err != nil {
			return nil, err
		}
		digest.Write(data)
		source.sums = append(source.sums, crc32.ChecksumIEEE(data))
		more = len(data) == maxBody
	}
	source.name = hex.EncodeToString(digest.Sum(nil))
	return source, nil
}

// chunk returns bytes that are valid until the next call.
func (b *blobSource) chunk(index int) ([]byte, error) {
	if _, err := b.r.Seek(int64(index)*maxBody, io.SeekStart); err != nil {
		return nil, err
	}
	n, err := io.ReadFull(b.r, b.buf)
	if isAny(err, io.EOF, io.ErrUnexpectedEOF) {
		err = nil
	}
	return b.buf[:n], err
}

// GetBlob returns a blob's content, or ErrNotFound. Reading uses ctx, and
// ends with ErrDamaged if the content does not match the name.
func (s *Store) GetBlob(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := checkToken("blob name", name); err != nil {
		return nil, err
	}
	if err := s.ensure(ctx, s.blobs); err != nil {
		return nil, err
	}
	r := &blobReader{name: name, digest: sha256.New(), fetch: func(index int) ([]byte, error) { return s.chunk(ctx, name, index) }}
	if err := r.advance(); err != nil {
		return nil, err
	}
	return io.NopCloser(r), nil
}

// chunk takes any replica's word for a chunk, since chunks never change, but only the leader's for its absence.
func (s *Store) chunk(ctx context.Context, name string, index int) ([]byte, error) {
	query := server.JSApiMsgGetRequest{LastFor: chunkSubject(name, index), NoHeaders: true}
	var reply *nats.Msg
	err := s.do(ctx, func(ctx context.Context) (err error) {
		reply, err = s.nc.RequestWithContext(ctx, fmt.Sprintf(server.JSDirectMsgGetT, BlobStream), encode(query))
		return err
	})
	if err != nil {
		return nil, err
	}
	if status(reply) == "" {
		return reply.Data, nil
	}
	msg, err := s.ask(ctx, BlobStream, query)
	if err != nil {
		return nil, err
	}
	return msg.Data, nil
}

type blobReader struct {
	name   string
	fetch  func(index int) ([]byte, error)
	digest hash.Hash
	next   int
	unread []byte
	whole  bool
}

func (r *blobReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.whole {
			return 0, io.EOF
		}
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// advance checks the digest before it gives out the last chunk, for callers that stop short of the end of file.
func (r *blobReader) advance() error {
	data, err := r.fetch(r.next)
	if err != nil {
		return fmt.Errorf("blob %s: %w", r.name, err)
	}
	r.digest.Write(data)
	last := len(data) < maxBody
	if last && hex.EncodeToString(r.digest.Sum(nil)) != r.name {
		return fmt.Errorf("blob %s: %w: its content has another digest", r.name, ErrDamaged)
	}
	r.next, r.unread, r.whole = r.next+1, data, last
	return nil
}
