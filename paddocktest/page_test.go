package paddocktest_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/recipe"
	"github.com/paddock/paddock/paddocktest"
)

func TestWorkerOutlivesItsSession(t *testing.T) {
	e := paddocktest.Start(t, 3)
	s, err := client.Supervise(t.Context(), e.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if _, err := recipe.NewSupervised(s).Join(t.Context(), "/workers", []byte("w1")); err != nil {
		t.Fatal(err)
	}

	e.Leader().Kill()
	c, _ := s.Client(t.Context())
	e.Expire(c)

	workers := recipe.NewGroup(e.Connect(), "/workers")
	e.Await("the worker is back", func() bool {
		members, _ := workers.Members(t.Context())
		return len(members) == 1
	})
}

func TestPageShowsThatTest(t *testing.T) {
	page, _ := os.ReadFile("../docs/testing.md")
	source, _ := os.ReadFile("page_test.go")
	block := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(page)
	if block == nil || !strings.Contains(string(source), string(block[1])) {
		t.Error("the example of docs/testing.md is not in this file")
	}
}
