package forward

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/binread"
	"github.com/paddock/paddock/internal/znode/txn"
)

// anyNumber has a random width, so that every length of varint turns up.
func anyNumber(rng *rand.Rand) int64 { return int64(rng.Uint64()) >> rng.IntN(64) }

func anyBytes(rng *rand.Rand) []byte {
	return bytes.Repeat([]byte{byte(rng.Uint32())}, 1+rng.IntN(200))
}

func TestHellosAndWritesRoundTrip(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		hello := Hello{
			Token:    rng.Uint64(),
			Session:  anyNumber(rng),
			Secret:   txn.SecretOf(anyBytes(rng)),
			Timeout:  time.Duration(1+rng.IntN(math.MaxInt32)) * time.Millisecond,
			LastZxid: anyNumber(rng),
		}
		sender := Sender{Session: anyNumber(rng), Generation: rng.Uint32(), Acked: anyNumber(rng), Who: anyBytes(rng)}
		seq, id, body := uint64(anyNumber(rng))|1, anyNumber(rng), anyBytes(rng)
		message := sender.Append(nil)
		message = AppendWrite(message, seq, id, body)
		message = AppendEnd(message)
		message = hello.Append(message)

		want := []any{byte(KindWrites), sender, seq, id, body, uint64(0), byte(KindHello), hello}
		got, ok := readWriteAndHello(message)
		if !ok || !reflect.DeepEqual(got, want) || IsReport(message) {
			t.Fatalf("seed %d: got %v (whole: %v), want %v", seed, got, ok, want)
		}
		cut := rng.IntN(len(message))
		if _, ok := readWriteAndHello(message[:cut]); ok {
			t.Fatalf("seed %d: %d of %d bytes were taken for the whole", seed, cut, len(message))
		}
	}
}

func readWriteAndHello(message []byte) (parts []any, ok bool) {
	in := binread.New(message)
	parts = append(parts, in.Byte(), ReadSender(&in))
	seq, id, body := ReadWrite(&in)
	end, _, _ := ReadWrite(&in)
	parts = append(parts, seq, id, body, end, in.Byte(), ReadHello(&in))
	return parts, !in.Failed() && in.Len() == 0
}

func TestTimeoutIsReadAsOneThatTheLogCanHold(t *testing.T) {
	for sent, want := range map[time.Duration]time.Duration{-4000: 1, 0: 1, 1 << 31: math.MaxInt32} {
		hello := Hello{Timeout: sent * time.Millisecond}
		in := binread.New(hello.Append(nil)[1:])
		if got := ReadHello(&in).Timeout; got != want*time.Millisecond {
			t.Errorf("%v is read as %v", hello.Timeout, got)
		}
	}
}

func TestReportsRoundTrip(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		want := Report{Shortage: uint8(seed % 4), Zxid: anyNumber(rng), Digest: rng.Uint64()}
		for range rng.IntN(4) {
			want.Alive = append(want.Alive, anyNumber(rng))
		}
		message := want.Encode()
		got, ok := DecodeReport(message)
		if !IsReport(message) || !ok || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %+v (ok: %v), want %+v", seed, got, ok, want)
		}
		if _, ok := DecodeReport(message[:len(message)-1]); ok {
			t.Fatalf("seed %d: a report that is cut short decodes", seed)
		}
	}
}
