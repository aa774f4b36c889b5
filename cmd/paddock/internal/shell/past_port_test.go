package shell

import (
	"strings"
	"testing"
	"time"
)

// It stops short of a request, which would go to whatever listens on the default admin port.
func TestThePastDoesNotLeaveTLSUnasked(t *testing.T) {
	s := Session{Target: Target{Server: "127.0.0.1:2281", Timeout: time.Second, Auth: "super:secret", TLS: true}}
	_, err := s.pastPort("/", AdminPort{})
	if ExitCode(err) != ExitDenied || !strings.Contains(err.Error(), "in the clear") {
		t.Errorf("without a word about the admin port: %v", err)
	}
	for _, admin := range []AdminPort{{TLS: true}, {Address: DefaultAdminPort}} {
		if _, err := s.pastPort("/", admin); err != nil {
			t.Errorf("with %+v: %v", admin, err)
		}
	}
}
