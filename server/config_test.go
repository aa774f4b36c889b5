package server

import (
	"encoding/json"
	"log/slog"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/quick"
)

func TestEveryConfigFieldIsConvertedBothWays(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 50 {
		want := Config{Logger: slog.New(slog.DiscardHandler)}
		for field, value := range reflect.ValueOf(&want).Elem().Fields() {
			if field.Name == "Logger" {
				continue
			}
			generated, ok := quick.Value(field.Type, random)
			if !ok {
				t.Fatalf("cannot generate a value for %s", field.Name)
			}
			value.Set(generated)
		}
		if got := publicConfig(want.internal()); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestLoadConfigGivesNoticesSettingsAndErrors(t *testing.T) {
	overrides := map[string]string{"sslQuorum": "true", "ssl.quorum.keyStore.location": "missing.pem", "ssl.quorum.clientAuth": "none", "ssl.quorum.trustStore.location": "missing.pem", "forceSync": "no"}
	c, notices, err := LoadConfig("", overrides, []string{"PADDOCK_MYID=1", "PADDOCK_SERVER_1=127.0.0.1:1:2", "PADDOCK_SERVER_2=127.0.0.1:3:4"})
	if err != nil || !c.NoSync || c.ClientTLS != nil || c.QuorumTLS.KeyStore.Location != "missing.pem" {
		t.Fatalf("got %+v, %v", c, err)
	}
	text, err := json.Marshal(notices)
	if err != nil || !strings.Contains(string(text), `{"level":"WARN","text":"forceSync=no`) {
		t.Errorf("notices %s, %v", text, err)
	}
	if settings := c.Settings(); !slices.Contains(settings, Setting{"forceSync", "no"}) {
		t.Errorf("settings %v", settings)
	}
	if err := c.Validate(); err == nil || !strings.HasPrefix(err.Error(), "ssl.quorum.keyStore") {
		t.Errorf("with a missing key store: %v", err)
	}
}
