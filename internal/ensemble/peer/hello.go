package peer

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// Each side of a connection opens with a hello, the dialler first. Integers are
// little-endian.
//
//	hello    | magic 8 | version 2 | from 8 | to 8 | ensemble 8 | incarnation 8 | length 1 | address… |
//	lost     | token 8 |   from the higher id: the last link it lost, or 0
//	verdict  | token 8 |   from the lower id: the new link's name, or 0 to keep the old link
//
// Frames follow.
const (
	magic           = "PDCKPEER"
	protocolVersion = 1
	helloBytes      = 43
)

// refusal is a reason to turn a connection away.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errNotPeer refusal = "not Paddock's peer protocol " +
		"(check the port, and that sslQuorum is the same on both servers, or portUnification is on)"
	errPlain           refusal = "it called in plain text (set sslQuorum there, or portUnification here)"
	errVersion         refusal = "different peer protocol version"
	errOwnID           refusal = "the other end has this server's id"
	errWrongServer     refusal = "the address belongs to another server"
	errEnsemble        refusal = "the server belongs to another ensemble"
	errTooManyUnlisted refusal = "too many servers that are not members"
)

type hello struct {
	from, to    uint64
	ensemble    uint64
	incarnation uint64
	addr        string // the host is empty if the sender does not know it
}

func (h hello) encode() []byte {
	b := binary.LittleEndian.AppendUint16([]byte(magic), protocolVersion)
	for _, field := range []uint64{h.from, h.to, h.ensemble, h.incarnation} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	if len(h.addr) > math.MaxUint8 {
		h.addr = ""
	}
	b = append(b, byte(len(h.addr)))
	return append(b, h.addr...)
}

func readHello(r io.Reader) (hello, error) {
	le := binary.LittleEndian
	b := make([]byte, helloBytes)
	if _, err := io.ReadFull(r, b[:10]); err != nil {
		return hello{}, err
	}
	if string(b[:8]) != magic {
		return hello{}, errNotPeer
	}
	if version := le.Uint16(b[8:]); version != protocolVersion {
		return hello{}, fmt.Errorf("%w: %d there, %d here", errVersion, version, protocolVersion)
	}
	if _, err := io.ReadFull(r, b[10:]); err != nil {
		return hello{}, err
	}
	addr := make([]byte, b[42])
	_, err := io.ReadFull(r, addr)
	return hello{
		from:        le.Uint64(b[10:]),
		to:          le.Uint64(b[18:]),
		ensemble:    le.Uint64(b[26:]),
		incarnation: le.Uint64(b[34:]),
		addr:        string(addr),
	}, err
}

// check returns why the senders of two hellos must not be linked, if so.
func (h hello) check(theirs hello) error {
	switch {
	case theirs.from == h.from:
		return fmt.Errorf("%w, %d", errOwnID, h.from)
	case theirs.from != h.to:
		return fmt.Errorf("%w: dialled %d and reached %d", errWrongServer, h.to, theirs.from)
	case theirs.to != h.from:
		return fmt.Errorf("%w: %d dialled %d and reached %d", errWrongServer, theirs.from, theirs.to, h.from)
	case h.ensemble != 0 && theirs.ensemble != 0 && h.ensemble != theirs.ensemble:
		const format = "%w: server %d is in %016x, this one in %016x"
		return fmt.Errorf(format, errEnsemble, theirs.from, theirs.ensemble, h.ensemble)
	}
	return nil
}

func readToken(r io.Reader) (uint64, error) {
	var b [8]byte
	_, err := io.ReadFull(r, b[:])
	return binary.LittleEndian.Uint64(b[:]), err
}

func writeToken(w io.Writer, token uint64) error {
	_, err := w.Write(binary.LittleEndian.AppendUint64(nil, token))
	return err
}
