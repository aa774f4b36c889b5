package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Protocol names an encoding.
type Protocol uint8

// The two protocols.
const (
	ZooKeeper Protocol = iota
	Native
)

// String names the protocol.
func (p Protocol) String() string {
	if p == Native {
		return "native"
	}
	return "zookeeper"
}

// Features are the optional parts of the native protocol that both ends agree on.
type Features uint64

// FeatureExactlyOnce makes the ensemble keep each write's result until the
// client acknowledges it, so that resending is safe.
const FeatureExactlyOnce Features = 1

// FeatureEnsemble adds the ensemble's id to the welcome.
const FeatureEnsemble Features = 2

// FeatureStreamACLs makes streams follow the ACL rule of a tree page, and report
// [NodeHidden] and [NodeShown].
const FeatureStreamACLs Features = 4

// AllFeatures are those that this version knows.
const AllFeatures = FeatureExactlyOnce | FeatureEnsemble | FeatureStreamACLs

const (
	// NativeVersion is the newest version of the native protocol.
	NativeVersion = 1
	// PasswordBytes is the length of a session's password.
	PasswordBytes = 16
	// WindowRequests bounds the requests that a native client may have unanswered.
	WindowRequests = 4096
	// WindowBytes bounds their bytes, as Request.WindowCost counts them. One
	// request is always allowed.
	WindowBytes = 4 << 20

	// nativeMagic takes the place of ZooKeeper's protocol version, which ZooKeeper never
	// checks. A ZooKeeper server therefore accepts a native hello, and answers in its own protocol.
	nativeMagic       = 'P'<<24 | 'D'<<16 | 'C'<<8 | 'K'
	maxHandshakeBytes = 1024
)

// ErrProtocol reports bytes after which a connection cannot go on.
var ErrProtocol = errors.New("protocol error")

// Hello is a client's first message.
type Hello struct {
	Protocol    Protocol
	LastZxid    int64
	Timeout     int32 // milliseconds
	Session     int64 // 0 asks for a new one
	Password    []byte
	ReadOnly    bool // the client accepts a read-only server
	HasReadOnly bool // old ZooKeeper clients omit the flag, and the reply must too
	Version     uint64
	Features    Features
}

// Welcome is a server's first message. Session 0 means that the session has
// expired for good.
type Welcome struct {
	Protocol    Protocol
	Timeout     int32
	Session     int64
	Password    [PasswordBytes]byte
	ReadOnly    bool
	HasReadOnly bool

	// The rest is native.
	Version         uint64
	Features        Features
	MaxRequestBytes int
	WindowRequests  int
	WindowBytes     int
	LastWriteID     int64  // the highest request id among the session's applied writes
	Ensemble        uint64 // with FeatureEnsemble; 0 while the server does not know it
}

func (p Protocol) magic() int32 {
	if p == Native {
		return nativeMagic
	}
	return 0
}

// openHandshake returns a reader placed after the magic number, and the size of
// the frame, which is 0 while src holds only part of it.
func openHandshake(src []byte) (in reader, p Protocol, n int, err error) {
	if len(src) < lengthBytes {
		return in, p, 0, nil
	}
	length := frameLength(src)
	if length > maxHandshakeBytes {
		return in, p, 0, fmt.Errorf("%w: %q does not start a handshake", ErrProtocol, src[:lengthBytes])
	}
	if len(src) < lengthBytes+length {
		return in, p, 0, nil
	}
	in = newReader(src[lengthBytes : lengthBytes+length])
	if in.Int32() == nativeMagic {
		p = Native
	}
	return in, p, lengthBytes + length, nil
}

// AppendHello appends h as a frame.
func AppendHello(dst []byte, h *Hello) []byte {
	b := appendInt32(dst, 0) // closeFrame fills in the length
	b = appendInt32(b, h.Protocol.magic())
	b = appendInt64(b, h.LastZxid)
	b = appendInt32(b, h.Timeout)
	b = appendInt64(b, h.Session)
	b = appendZKString(b, h.Password)
	if h.HasReadOnly || h.Protocol == Native {
		b = appendBool(b, h.ReadOnly)
	}
	if h.Protocol == Native {
		b = binary.AppendUvarint(b, h.Version)
		b = binary.AppendUvarint(b, uint64(h.Features))
	}
	return closeFrame(b, len(dst))
}

// DecodeHello reads a hello and returns its size, or 0 if more bytes are needed.
func DecodeHello(src []byte) (Hello, int, error) {
	in, protocol, n, err := openHandshake(src)
	if n == 0 {
		return Hello{}, 0, err
	}
	h := Hello{
		Protocol: protocol,
		LastZxid: in.Int64(),
		Timeout:  in.Int32(),
		Session:  in.Int64(),
		Password: in.zkBytes(),
	}
	h.HasReadOnly = in.Len() > 0
	if h.HasReadOnly {
		h.ReadOnly = in.Byte() != 0
	}
	if protocol == Native {
		h.Version, h.Features = in.Uvarint(), Features(in.Uvarint())
	}
	if in.Failed() || protocol == Native && h.Version == 0 {
		return Hello{}, 0, fmt.Errorf("%w: malformed hello", ErrProtocol)
	}
	return h, n, nil
}

// AppendWelcome appends w as a frame.
func AppendWelcome(dst []byte, w *Welcome) []byte {
	b := appendInt32(dst, 0) // closeFrame fills in the length
	b = appendInt32(b, w.Protocol.magic())
	b = appendInt32(b, w.Timeout)
	b = appendInt64(b, w.Session)
	b = appendZKString(b, w.Password[:])
	if w.HasReadOnly || w.Protocol == Native {
		b = appendBool(b, w.ReadOnly)
	}
	if w.Protocol == Native {
		b = binary.AppendUvarint(b, w.Version)
		b = binary.AppendUvarint(b, uint64(w.Features))
		b = appendCount(b, w.MaxRequestBytes)
		b = appendCount(b, w.WindowRequests)
		b = appendCount(b, w.WindowBytes)
		b = binary.AppendUvarint(b, uint64(w.LastWriteID))
		if w.Features&FeatureEnsemble != 0 {
			b = appendInt64(b, int64(w.Ensemble))
		}
	}
	return closeFrame(b, len(dst))
}

// DecodeWelcome reads a welcome and returns its size, or 0 if more bytes are needed.
func DecodeWelcome(src []byte) (Welcome, int, error) {
	in, protocol, n, err := openHandshake(src)
	if n == 0 {
		return Welcome{}, 0, err
	}
	w := Welcome{Protocol: protocol, Timeout: in.Int32(), Session: in.Int64()}
	copy(w.Password[:], in.zkBytes())
	w.HasReadOnly = in.Len() > 0
	if w.HasReadOnly {
		w.ReadOnly = in.Byte() != 0
	}
	if protocol == Native {
		w.Version, w.Features = in.Uvarint(), Features(in.Uvarint())
		w.MaxRequestBytes = int(in.Uvarint())
		w.WindowRequests = int(in.Uvarint())
		w.WindowBytes = int(in.Uvarint())
		w.LastWriteID = int64(in.Uvarint())
		if w.Features&FeatureEnsemble != 0 {
			w.Ensemble = uint64(in.Int64())
		}
	}
	if in.Failed() {
		return Welcome{}, 0, fmt.Errorf("%w: malformed welcome", ErrProtocol)
	}
	return w, n, nil
}
