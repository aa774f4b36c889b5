package shell

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"
)

func TestTopTakesAStragglersAnswerLater(t *testing.T) {
	resume := make(chan struct{})
	target := Target{Server: "127.0.0.1:1", Timeout: time.Hour, Auth: "super:secret", stragglerWait: time.Millisecond}
	p := &topPoller{session: &Session{Target: target}, results: make(chan topResult, 2)}
	for _, name := range []string{"prompt", "hung"} {
		port := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if name == "hung" {
				<-resume
			}
			fmt.Fprintf(w, `{"server":%q}`, name)
		}))
		t.Cleanup(port.Close)
		p.sources = append(p.sources, &topSource{member: &adminMember{name: name, port: AdminPort{Address: port.URL}}})
	}
	t.Cleanup(p.close)
	expectPromptAlone := func() {
		r, err := p.poll(t.Context(), 1)
		if err != nil || !slices.Equal(r.Servers, []string{"prompt"}) || len(r.Missing) != 1 {
			t.Errorf("got %+v, %v", r, err)
		}
	}
	expectPromptAlone()
	p.session.stragglerWait = time.Hour // a known straggler is not waited for again
	expectPromptAlone()

	close(resume)
	p.requests.Wait()
	if r, err := p.poll(t.Context(), 1); err != nil || len(r.Servers) != 2 {
		t.Errorf("once it has answered: %+v, %v", r, err)
	}
}
