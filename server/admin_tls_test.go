package server_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/internal/testkit/keystoretest"
	"github.com/paddock/paddock/server"
)

// fetch returns the status and the body, or the error's text.
func fetch(url string, config *tls.Config) string {
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: config}}
	response, err := web.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func TestAdminPortOverTLS(t *testing.T) {
	ca := keystoretest.NewCA(t)
	own, caller := ca.Issue(t, "server"), ca.Issue(t, "caller")
	const served, httpsOnly = "200 OK ok", "400 Bad Request this port serves only HTTPS\n"
	for _, c := range []struct {
		clientAuth       string
		unified          bool
		plain, anonymous string
	}{
		{"none", false, httpsOnly, served},
		{"none", true, served, served},
		{"need", false, httpsOnly, "certificate required"},
	} {
		tr := startTrial(t, server.Config{
			AdminAddress:         "127.0.0.1:0",
			AdminPortUnification: c.unified,
			AdminTLS: &server.TLSConfig{
				KeyStore:   server.TLSStore{Location: own.KeyStore},
				TrustStore: server.TLSStore{Location: ca.TrustStore},
				ClientAuth: c.clientAuth,
			},
		})
		address := tr.server.AdminAddr()
		for range 40 { // more than the port holds, and none of them ever speaks
			silent, err := net.Dial("tcp", address)
			tr.ok(err)
			defer silent.Close()
		}
		expiry := fmt.Sprintf(`tls_certificate_expiry{port="admin"} %g`, float64(own.Certificate.Leaf.NotAfter.Unix()))
		for _, pair := range [][2]string{
			{fetch("http://"+address+"/livez", nil), c.plain},
			{fetch("https://"+address+"/livez", ca.ClientConfig()), c.anonymous},
			{fetch("https://"+address+"/metrics", ca.ClientConfig(caller)), expiry},
		} {
			if !strings.Contains(pair[0], pair[1]) {
				t.Errorf("%+v: got %.300q, want %q", c, pair[0], pair[1])
			}
		}
	}
}
