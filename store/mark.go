package store

import "context"

// Mark stands for the whole log at one moment. Two marks are equal when nothing was appended or cleared between them.
type Mark struct{ last, held uint64 }

// Cleared changes whenever events are taken out of the log.
func (m Mark) Cleared() uint64 { return m.last - m.held }

// Mark returns the log's mark. It reads no event.
func (s *Store) Mark(ctx context.Context) (Mark, error) {
	info, err := s.info(ctx, LogStream, "")
	if err != nil {
		return Mark{}, err
	}
	return Mark{info.State.LastSeq, info.State.Msgs}, nil
}
