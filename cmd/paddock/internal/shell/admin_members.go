package shell

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/znode/txn"
)

// adminMember is a server whose admin port a command asks.
type adminMember struct {
	name   string
	client string // the address of its client port
	leads  bool
	port   AdminPort
	// announced says that the server, and not the user, is the source of port.
	announced bool
	// refusesPassword is set by the first refusal, so that top does not fill the server's log with refusals.
	refusesPassword bool
	// silence is set if it did not answer the survey. The first request then fails without a second wait.
	silence error
}

// Unanswered is a server that is missing from a result.
type Unanswered struct {
	Server string `json:"server"`
	Reason string `json:"reason"`
}

// adminMembers returns every member, or the one server that admin names with its host.
func (s *Session) adminMembers(ctx context.Context, admin AdminPort) (members []*adminMember, err error) {
	if _, err := s.check(); err != nil {
		return nil, err
	}
	if admin.Address != "" {
		endpoint, _, err := admin.Command("localhost", "")
		if err != nil {
			return nil, err
		}
		if !isPort(admin.Address) {
			return []*adminMember{{name: endpoint.Host, leads: true, port: admin}}, nil
		}
	}
	v, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	if v.membershipErr != nil {
		s.remark("asking only the servers given, since the membership could not be read: %v", v.membershipErr)
	}
	for _, server := range v.servers {
		m := &adminMember{name: server.address, client: server.address, port: admin, announced: admin.Address == ""}
		m.leads = server.mode == "leader" || server.mode == "standalone"
		if server.member != nil {
			m.name = fmt.Sprint("server ", server.member.ID)
		}
		if errors.Is(server.err, errNoAnswer) {
			m.silence = server.err
		}
		members = append(members, m)
	}
	return members, nil
}

// locate asks the server for its admin port, unless that is known. No password goes to a port that was guessed.
func (m *adminMember) locate(ctx context.Context, s *Session) error {
	if m.client == "" && (m.port.Address == "" || isPort(m.port.Address)) {
		return errors.New("its client port is not known: add it to --server")
	}
	if m.port.Address != "" {
		return nil
	}
	if silence := m.silence; silence != nil {
		m.silence = nil
		return m.unreachable(silence)
	}
	p, err := s.prober()
	if err != nil {
		return err
	}
	text, _, err := p.ask(ctx, m.client, "levl")
	host, _, _ := net.SplitHostPort(m.client)
	address := parseAdminAddress(text, host, m.port.wantsTLS())
	switch {
	case address != "":
		m.port.Address = address
		return nil
	case strings.HasPrefix(text, "Version: "):
		return errors.New("it has no admin port")
	case errors.Is(err, errNoAnswer):
		return m.unreachable(err)
	case err == nil || p.probe(ctx, m.client).version != "":
		return fmt.Errorf("it names no admin port: %w, or only one side uses TLS", errNoSuchCommand)
	}
	return m.unreachable(err)
}

// parseAdminAddress returns the URL of the commands that an answer to levl names, always on host, or "".
func parseAdminAddress(text, host string, wantsTLS bool) string {
	_, rest, found := strings.Cut(text, "\nCommands: ")
	line, _, _ := strings.Cut(rest, "\n")
	announced, err := url.Parse(line)
	if !found || err != nil || !isPort(announced.Port()) {
		return ""
	}
	commands := url.URL{Scheme: "http", Host: net.JoinHostPort(host, announced.Port()), Path: announced.Path}
	if wantsTLS || announced.Scheme == "https" {
		commands.Scheme = "https"
	}
	return commands.String()
}

func (m *adminMember) unreachable(err error) error {
	if m.name != m.client {
		err = fmt.Errorf("%s: %w", m.client, err)
	}
	return &ExitError{ExitUnreachable, err}
}

func (m *adminMember) request(ctx context.Context, s *Session, name string, query url.Values) (adminRequest, error) {
	if err := m.locate(ctx, s); err != nil {
		return adminRequest{}, err
	}
	host, _, _ := net.SplitHostPort(m.client)
	endpoint, secure, err := m.port.Command(host, name)
	if err != nil {
		return adminRequest{}, err
	}
	endpoint.RawQuery = query.Encode()
	return adminRequest{method: http.MethodGet, endpoint: endpoint, secure: secure, timeout: s.Timeout}, nil
}

// mayGetPassword returns nil if --auth can be tried as the super user's.
func (m *adminMember) mayGetPassword(s *Session, r adminRequest) error {
	switch {
	case s.Auth == "" || s.SASL:
		const need = "this needs the digest super user: give its user:password in PADDOCK_AUTH or --auth, without --sasl"
		return &ExitError{ExitDenied, errors.New(need)}
	case s.usesTLS() && m.announced && r.endpoint.Scheme == "http":
		const format = "its admin port has no TLS, so the password would go in the clear; --admin %s allows that"
		return &ExitError{ExitDenied, fmt.Errorf(format, r.endpoint.Port())}
	}
	return nil
}

// change sends a command that needs the super user.
func (m *adminMember) change(ctx context.Context, s *Session, name string, query url.Values) ([]byte, error) {
	r, err := m.request(ctx, s, name, query)
	if err == nil {
		err = m.mayGetPassword(s, r)
	}
	if err != nil {
		return nil, err
	}
	r.method = http.MethodPost
	r.authorization = "digest " + s.Auth
	return r.send(ctx)
}

// view asks for a report as the super user, or failing that with the proof of a session, if proof is not nil.
func (m *adminMember) view(
	ctx context.Context, s *Session, name string, query url.Values, proof func() string,
) ([]byte, error) {
	r, err := m.request(ctx, s, name, query)
	if err != nil {
		return nil, err
	}
	if !m.refusesPassword && m.mayGetPassword(s, r) == nil {
		r.authorization = "digest " + s.Auth
		body, err := r.send(ctx)
		if ExitCode(err) != ExitDenied {
			return body, err
		}
		m.refusesPassword = true
	}
	r.authorization = ""
	if proof != nil {
		r.authorization = proof()
	}
	return r.send(ctx)
}

// sessionProof shows an admin port that this user can open a session. It is empty if there is none.
func (s *Session) sessionProof(ctx context.Context) string {
	c, err := s.connect(ctx)
	if err != nil {
		return ""
	}
	id, secret := credentialsOf(c)
	return "session " + id + ":" + secret
}

// credentialsOf returns what proves to an admin port that c has its session. They cannot resume it.
func credentialsOf(c *client.Client) (id, secret string) {
	session := c.Session()
	digest := txn.SecretOf(session.Password[:])
	return txn.Hex(session.ID), hex.EncodeToString(digest[:])
}

// askAll asks the members at once, and decodes their answers. It fails only if none answers.
func askAll[Answer any](
	members []*adminMember, ask func(*adminMember) ([]byte, error),
) (answers []Answer, missing []Unanswered, err error) {
	all := make([]Answer, len(members))
	failures := make([]error, len(members))
	var group sync.WaitGroup
	for i, m := range members {
		group.Go(func() {
			body, err := ask(m)
			if err == nil {
				err = json.Unmarshal(body, &all[i])
			}
			failures[i] = err
		})
	}
	group.Wait()
	missing = []Unanswered{}
	for i, m := range members {
		if failures[i] == nil {
			answers = append(answers, all[i])
			continue
		}
		missing = append(missing, Unanswered{m.name, failures[i].Error()})
		failures[i] = fmt.Errorf("%s: %w", m.name, failures[i])
	}
	if !slices.Contains(failures, nil) {
		err = errors.Join(failures...)
	}
	return answers, missing, err
}

func (u Unanswered) String() string { return u.Server + " is missing: " + u.Reason }
