package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/history"
	"github.com/paddock/paddock/internal/serverlist"
)

// pastPort asks an admin port about the past. It needs no session, and so no quorum.
type pastPort struct {
	session *Session
	admin   AdminPort
	servers serverlist.List
	// writer, if set, is a session that the server must know.
	writer *client.Client
}

func (s *Session) pastPort(node string, admin AdminPort) (*pastPort, error) {
	if err := checkPath(node); err != nil {
		return nil, err
	}
	if _, err := s.check(); err != nil {
		return nil, err
	}
	if s.Auth == "" || s.SASL {
		const need = "the past needs the digest super user: give its user:password in PADDOCK_AUTH or --auth, without --sasl"
		return nil, &ExitError{ExitDenied, errors.New(need)}
	}
	if admin.Address == "" && s.usesTLS() && !admin.wantsTLS() {
		const refusal = "the password and the data would go in the clear; add --admin-tls, or --admin PORT to allow that"
		return nil, &ExitError{ExitDenied, errors.New(refusal)}
	}
	admin.Address = cmp.Or(admin.Address, DefaultAdminPort)
	servers, err := serverlist.Parse(s.Server)
	return &pastPort{session: s, admin: admin, servers: servers}, err
}

func (p *pastPort) serverPath(node string) string { return path.Join(p.servers.Chroot, node) }

func (p *pastPort) clientPath(node string) string {
	return cmp.Or(strings.TrimPrefix(node, p.servers.Chroot), "/")
}

// events takes and gives the server's paths.
func (p *pastPort) events(ctx context.Context, q history.Query, use func(history.Event) error) (history.Span, error) {
	query := url.Values{"path": {q.Path}, "exact": {strconv.FormatBool(q.Exact)}, "until": {q.Until.String()}}
	if q.Since != nil {
		query.Set("since", q.Since.String())
	}
	var span history.Span
	err := p.get(ctx, "history", query, func(body io.Reader) (err error) {
		span, err = history.ReceiveEvents(body, use)
		return err
	})
	return span, err
}

// subtree takes and gives the server's paths. The caller closes the result.
func (p *pastPort) subtree(ctx context.Context, q history.SubtreeQuery) (subtree *history.Subtree, err error) {
	query := url.Values{"path": {q.Path}, "at": {q.At.String()}, "present": {strconv.FormatBool(q.ToPresent)}}
	err = p.get(ctx, "subtree", query, func(body io.Reader) (err error) {
		subtree, err = history.ReceiveSubtree(body, q)
		return err
	})
	return subtree, err
}

// get asks the first of the servers' hosts whose admin port responds.
func (p *pastPort) get(ctx context.Context, name string, query url.Values, read func(io.Reader) error) (failure error) {
	if p.writer != nil {
		id, secret := credentialsOf(p.writer)
		query.Set("session", id)
		query.Set("secret", secret)
	}
	s := p.session
	for _, server := range p.servers.Servers {
		host, _, _ := net.SplitHostPort(server)
		endpoint, secure, err := p.admin.Command(host, name)
		if err != nil {
			return err
		}
		endpoint.RawQuery = query.Encode()
		request := adminRequest{http.MethodGet, endpoint, secure, "digest " + s.Auth, s.Timeout}
		responded := false
		failure = request.exchange(ctx, func(response *http.Response) error {
			responded = true
			if err := pastRefusal(endpoint, response); err != nil {
				return err
			}
			if response.Header.Get("Paddock-Current") != "true" {
				s.remark("%s has no leader, so it may lack the latest changes", endpoint.Host)
			}
			return read(response.Body)
		})
		if responded || ctx.Err() != nil || !isPort(p.admin.Address) {
			break
		}
	}
	return failure
}

func pastRefusal(endpoint *url.URL, response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusOK && response.Header.Get("Paddock-Current") != "" {
		return nil
	}
	var answer struct{ Error string }
	unexplained := json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(&answer) != nil
	if status == http.StatusOK || status == http.StatusNotFound {
		const causes = "it is ZooKeeper or an earlier release of Paddock, or admin.commandURL differs"
		return fmt.Errorf("%s has no %s: %s", endpoint.Host, endpoint.Path, causes)
	}
	if unexplained {
		answer.Error = response.Status
	}
	refusal := fmt.Errorf("%s: %.500s", endpoint.Host, Escape(answer.Error))
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return &ExitError{ExitDenied, refusal}
	case http.StatusBadRequest, http.StatusConflict:
		return &ExitError{ExitUsage, refusal}
	}
	return refusal
}
