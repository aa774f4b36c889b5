//go:build compat

package server_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/servertest"
	"github.com/paddock/paddock/server"
)

func TestTopOnThePage(t *testing.T) {
	b := openBrowser(t)
	s, tenant := startWithTenant(t, server.Config{})
	ctx := servertest.Context(t)
	if _, err := tenant.Watch(ctx, "/lobby"); err != nil {
		t.Fatal(err)
	}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			tenant.GetAsync(ctx, "/vault/<img src=x>a-long-name-that-has-to-be-broken-on-a-narrow-screen-0000000042")
		}
	}()
	signIn := func(password string) {
		const script = `{const f = document.querySelector("#top form"); f[0].value = "super"; f[1].value = %q; f.requestSubmit()}`
		b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%q}`, fmt.Sprintf(script, password)))
	}
	b.visit(s)
	b.await(`["Requests", "Bytes", "Watches", "Errors"].every(by => text("top-by" + by).includes("127.0.0.1:"))`)
	b.await(`text("top-paths").includes("Hidden") && !/alice|vault/.test(text("top"))`)
	signIn("wrong")
	b.await(`text("top").includes("not the super user")`)
	signIn("secret")
	b.await(`text("top-byRequests").includes("digest:alice") && text("top-paths").includes("/vault/<img src=x>")`)
	b.await(`text("top-parents").includes("/vault/*") && !document.querySelector("#top img")`)
	for _, width := range []int{1280, 390} {
		b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":2600,"deviceScaleFactor":1,"mobile":false}`, width))
		b.await(`[...document.querySelectorAll("#top td")].every(cell => cell.getBoundingClientRect().right <= innerWidth)`)
		b.screenshot(fmt.Sprint("top-", width))
	}
	for _, problem := range b.problems {
		t.Error(problem)
	}
}
