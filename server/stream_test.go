package server_test

import (
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestStreamTakesAZxidFromAServerThatIsFurtherOn(tt *testing.T) {
	var cfg server.Config
	t := newTrial(tt, &cfg)
	e := servertest.StartEnsemble(t, 3, cfg)
	writer, reader := t.connectTo(e.Leader().Addr()), t.connectTo(notLeading(e).Addr())
	for range 300 {
		written, err := writer.Set(t.ctx, "/", make([]byte, 20_000), -1)
		t.ok(err)
		stream, err := reader.OpenStream(t.ctx, "/", client.After(written.Mzxid))
		t.ok(err)
		stream.Close()
	}
	t.is(trialError(reader.OpenStream(t.ctx, "/", client.After(1<<60))), client.ErrBadArguments)
}
