package client

import (
	"fmt"
	"strconv"
	"strings"
)

// Checkpoint is a place in the history of one ensemble, from which [Resume] goes on.
// It can be stored as text. The zero Checkpoint is no place.
type Checkpoint struct {
	Ensemble uint64 // 0 from a server that is too old to say
	Zxid     int64
}

// String gives the ensemble and the zxid, in hexadecimal.
func (p Checkpoint) String() string { return fmt.Sprintf("%x-%x", p.Ensemble, p.Zxid) }

// MarshalText gives [Checkpoint.String].
func (p Checkpoint) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText gave, with any space around it.
func (p *Checkpoint) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(strings.Trim(string(text), "\ufeff \t\r\n"), "-")
	ensemble, ensembleErr := strconv.ParseUint(first, 16, 64)
	zxid, zxidErr := strconv.ParseUint(second, 16, 63)
	if ensembleErr != nil || zxidErr != nil {
		return fmt.Errorf("%w: %.50q is not a checkpoint", ErrBadArguments, text)
	}
	*p = Checkpoint{ensemble, int64(zxid)}
	return nil
}

// Checkpoint is the place after every update that Next has returned. It moves on while
// the stream is quiet too. It is zero until a stream's listing has been taken.
func (s *Stream) Checkpoint() Checkpoint {
	s.client.streams.mu.Lock()
	defer s.client.streams.mu.Unlock()
	if s.listing != nil {
		return Checkpoint{}
	}
	return Checkpoint{s.ensemble, s.complete}
}
