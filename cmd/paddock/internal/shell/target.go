package shell

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/serverlist"
)

// Target says which servers to reach, and as whom.
type Target struct {
	Server         string        // host:port,host:port/chroot
	Timeout        time.Duration // to connect, and for each answer
	SessionTimeout time.Duration // 0 asks for Timeout
	ReadOnly       bool          // accept a server that has no quorum

	Auth string // user:password
	SASL bool   // present Auth through SASL instead of the digest scheme

	Kerberos                   bool // implied by each of the next
	Keytab, Principal, Service string

	TLS                                   bool // implied by each of the next
	CAFile, CertFile, KeyFile, ServerName string

	// stragglerWait, unless 0, is the longest wait for the other servers once one has answered.
	stragglerWait time.Duration
}

// check refuses settings that no server could accept, and returns those of TLS, or nil.
func (t *Target) check() (*tls.Config, error) {
	switch {
	case t.Timeout <= 0 || t.SessionTimeout < 0:
		return nil, Usagef("a timeout must be positive")
	case (t.Auth != "" || t.SASL) && !strings.Contains(t.Auth, ":"):
		return nil, Usagef("--auth or PADDOCK_AUTH must be user:password")
	case t.SASL && t.usesKerberos():
		return nil, Usagef("--sasl and Kerberos exclude each other")
	}
	if _, err := t.addresses(); err != nil {
		return nil, err
	}
	if !t.usesTLS() {
		return nil, nil
	}
	settings, err := loadTLS("--tls", t.CAFile, t.CertFile, t.KeyFile)
	if err != nil {
		return nil, err
	}
	settings.ServerName = t.ServerName
	return settings, nil
}

func (t *Target) usesTLS() bool { return t.TLS || t.CAFile+t.CertFile+t.KeyFile+t.ServerName != "" }

func (t *Target) addresses() ([]string, error) {
	list, err := serverlist.Parse(t.Server)
	if err != nil {
		return nil, Usagef("--server: %w", err)
	}
	return list.Servers, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port != 0
}

func (t *Target) open(ctx context.Context, added []credential) (*client.Client, error) {
	secure, err := t.check()
	if err != nil {
		return nil, err
	}
	options := []client.Option{
		client.WithFailFast(),
		client.WithSessionTimeout(cmp.Or(t.SessionTimeout, t.Timeout)),
		client.WithWatchBuffer(watchBufferEvents),
	}
	if secure != nil {
		options = append(options, client.WithTLS(secure))
	}
	if t.ReadOnly {
		options = append(options, client.WithReadOnly())
	}
	user, password, given := strings.Cut(t.Auth, ":")
	if t.SASL {
		options = append(options, client.WithSASL(user, password))
	} else if given {
		options = append(options, client.WithDigest(user, password))
	}
	for _, c := range added {
		options = append(options, client.WithAuth(c.scheme, []byte(c.secret)))
	}
	if t.usesKerberos() {
		login, err := t.kerberosOption()
		if err != nil {
			return nil, err
		}
		options = append(options, login)
	}
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	c, err := client.Connect(ctx, t.Server, options...)
	switch {
	case err == nil || ExitCode(err) == ExitDenied || errors.Is(err, context.Canceled):
		return c, err
	case ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded):
		const remedy = "paddock status shows whether there is a quorum"
		err = fmt.Errorf("%s gave no answer in %v (--timeout); %s", t.Server, t.Timeout, remedy)
	case errors.Is(err, syscall.ECONNREFUSED):
		const remedy = "start one, or name another with --server"
		err = fmt.Errorf("no server is listening at %s (connection refused); %s", t.Server, remedy)
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
		const causes = "without a quorum, past a connection limit, or when only one side uses TLS"
		err = fmt.Errorf("%w; the server hung up, as it does %s", err, causes)
	}
	return nil, &ExitError{ExitUnreachable, err}
}
