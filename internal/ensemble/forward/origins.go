package forward

import (
	"encoding/binary"
	"net/netip"

	"github.com/paddock/paddock/internal/binread"
)

// Origin tells the leader where a session's connection comes from, for its log.
type Origin struct {
	Session    int64
	Generation uint32
	Client     netip.AddrPort
}

// EncodeOrigins returns a message that may be sent from member.LevelFolders on.
func EncodeOrigins(origins []Origin) []byte {
	b := []byte{KindOrigins}
	for _, o := range origins {
		b = binary.LittleEndian.AppendUint64(b, uint64(o.Session))
		b = binary.AppendUvarint(b, uint64(o.Generation))
		client, _ := o.Client.MarshalBinary() // it cannot fail
		b = binread.AppendBytes(b, client)
	}
	return b
}

// IsOrigins tells that message from the others.
func IsOrigins(message []byte) bool { return len(message) > 0 && message[0] == KindOrigins }

// DecodeOrigins reads a message for which IsOrigins holds, as far as it is well formed.
func DecodeOrigins(message []byte) (origins []Origin) {
	for in := binread.New(message[1:]); in.Len() > 0; {
		o := Origin{Session: int64(in.Fixed64()), Generation: uint32(in.Uvarint())}
		err := o.Client.UnmarshalBinary(in.Bytes())
		if err != nil || in.Failed() {
			break
		}
		origins = append(origins, o)
	}
	return origins
}
