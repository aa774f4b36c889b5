package shell

import (
	"crypto/tls"
	"net"
	"net/url"
	"strings"
)

// DefaultAdminPort is where a server listens unless its settings say otherwise.
const DefaultAdminPort = "8080"

// AdminPort says how to reach a server's admin port.
type AdminPort struct {
	Address string // a port, a host:port, or the URL of the commands

	TLS                       bool // implied by each of the next, and by an https URL
	CAFile, CertFile, KeyFile string
}

func (a AdminPort) wantsTLS() bool { return a.TLS || a.CAFile+a.CertFile+a.KeyFile != "" }

// Command locates a command, and returns the settings for TLS. host stands in where Address has none.
func (a AdminPort) Command(host, name string) (*url.URL, *tls.Config, error) {
	wantsTLS := a.wantsTLS()
	text := a.Address
	if isPort(text) {
		text = net.JoinHostPort(host, text)
	}
	isURL := strings.Contains(text, "://")
	if !isURL && wantsTLS {
		text = "https://" + text
	} else if !isURL {
		text = "http://" + text
	}
	base, err := url.Parse(text)
	switch {
	case err != nil || base.Hostname() == "" || base.Port() == "" && !isURL:
		return nil, nil, Usagef("--admin: %.100q is not a port, host:port or URL", a.Address)
	case wantsTLS && base.Scheme != "https":
		return nil, nil, Usagef("--admin: with the --admin-tls flags, a URL must begin with https://")
	}
	if strings.Trim(base.Path, "/") == "" {
		base.Path = "/commands"
	}
	settings, err := loadTLS("--admin-tls", a.CAFile, a.CertFile, a.KeyFile)
	return base.JoinPath(name), settings, err
}
