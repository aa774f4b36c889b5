package transport

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
)

// recordWriter makes a TLS 1.3 client's records, since crypto/tls cannot start a key update or pad.
type recordWriter struct {
	t        *testing.T
	secret   []byte
	sequence uint64
}

func connectRecordWriter(t *testing.T, lane *fakeLane) (*pair, *recordWriter) {
	serverConfig, clientConfig := configs(t, tls.VersionTLS13)
	var keys strings.Builder
	clientConfig.KeyLogWriter = &keys
	p := newPair(t, plain)
	p.secure(t, NewHandshaker(), serverConfig, clientConfig)
	if p.client.(*tls.Conn).ConnectionState().CipherSuite != tls.TLS_AES_128_GCM_SHA256 {
		t.Skip("this processor makes TLS prefer another cipher")
	}
	_, line, _ := strings.Cut(keys.String(), "CLIENT_TRAFFIC_SECRET_0")
	secret, err := hex.DecodeString(strings.Fields(line)[1])
	check(t, err)
	return lane.adopt(t, p, nil), &recordWriter{t: t, secret: secret}
}

// expand is HKDF-Expand-Label of RFC 8446.
func (w *recordWriter) expand(label string, length int) []byte {
	label = "tls13 " + label
	info := string([]byte{0, byte(length), byte(len(label))}) + label + "\x00"
	key, err := hkdf.Expand(sha256.New, w.secret, info, length)
	check(w.t, err)
	return key
}

func (w *recordWriter) seal(inner []byte) []byte {
	block, err := aes.NewCipher(w.expand("key", 16))
	check(w.t, err)
	gcm, err := cipher.NewGCM(block)
	check(w.t, err)
	nonce := w.expand("iv", 12)
	binary.BigEndian.PutUint64(nonce[4:], binary.BigEndian.Uint64(nonce[4:])^w.sequence)
	w.sequence++
	header := binary.BigEndian.AppendUint16([]byte{23, 3, 3}, uint16(len(inner)+gcm.Overhead()))
	return append(header, gcm.Seal(nil, nonce, inner, header)...)
}

func (w *recordWriter) data(text string, padding int) []byte {
	return w.seal(append([]byte(text+"\x17"), make([]byte, padding)...))
}

// keyUpdate asks the server to update its keys too.
func (w *recordWriter) keyUpdate() []byte {
	record := w.seal([]byte{24, 0, 0, 1, 1, 22})
	w.secret = w.expand("traffic upd", 32)
	w.sequence = 0
	return record
}

func (p *pair) sendRaw(t *testing.T, data []byte) {
	_, err := p.clientTCP.Write(data)
	check(t, err)
}

// forceRead reads while the echo would not, because its socket is full.
func (e *echo) forceRead() {
	if e.closed {
		return
	}
	n, err := e.socket.Read(e.buffer)
	e.received += n
	e.err = err
}

func TestKeyUpdateWhileTheSocketIsFull(t *testing.T) {
	lane := startLane(t)
	p, w := connectRecordWriter(t, lane)
	data := randomBytes(flood)
	lane.do(func() {
		p.echo.unsent = data
		p.echo.pump()
	})
	p.sendRaw(t, w.keyUpdate())
	p.sendRaw(t, w.data("x", 0))
	lane.await(t, "the byte after the update", func() bool {
		p.echo.forceRead()
		return p.echo.received == 1
	})
	p.expect(t, data)
	p.sendRaw(t, w.keyUpdate())
	p.sendRaw(t, w.data("ping", 0))
	p.expect(t, []byte("ping"))
}

func TestUnreadKeyUpdatesAreBounded(t *testing.T) {
	lane := startLane(t)
	p, w := connectRecordWriter(t, lane)
	lane.do(func() {
		p.echo.unsent = make([]byte, flood)
		p.echo.pump()
	})
	var err error
	eventually(t, "an error", func() bool {
		var records []byte
		for range 100 {
			records = append(records, w.keyUpdate()...)
			records = append(records, w.data("x", 0)...)
		}
		_, _ = p.clientTCP.Write(records) // fails once the server has closed
		lane.do(func() {
			p.echo.forceRead()
			err = p.echo.err
		})
		return err != nil
	})
	if !errors.Is(err, errUnsentRecords) {
		t.Errorf("the connection ended with %v", err)
	}
}

func TestRecordInPieces(t *testing.T) {
	lane := startLane(t)
	p, w := connectRecordWriter(t, lane)
	for _, b := range w.data("ping", 0) {
		var events int
		lane.do(func() { events = p.echo.events })
		p.sendRaw(t, []byte{b})
		lane.await(t, "the byte", func() bool { return p.echo.events > events })
	}
	p.expect(t, []byte("ping"))
}

func TestPaddedRecordsAreReadOverSeveralTurns(t *testing.T) {
	lane := startLane(t)
	p, w := connectRecordWriter(t, lane)
	lane.do(func() {
		p.echo.buffer = make([]byte, 64)
		p.echo.paused = true
	})
	for range 5 {
		p.sendRaw(t, w.data("x", 10_000))
	}
	lane.do(p.echo.resume)
	p.expect(t, []byte("xxxxx"))
}

func TestDamagedRecordEndsTheConnection(t *testing.T) {
	lane := startLane(t)
	p, w := connectRecordWriter(t, lane)
	records := append(w.data("good", 0), w.data("bad", 0)...)
	records[len(records)-1] ^= 1
	p.sendRaw(t, records)
	lane.await(t, "the end", func() bool { return p.echo.closed })
}
