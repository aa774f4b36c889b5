package shell

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/ensemble/member"
)

const leaderPollInterval = 100 * time.Millisecond

// TransferLeader asks the leader to hand over, to the member named in argument
// or to any, and waits until the successor serves. admin is the leader's.
func (s *Session) TransferLeader(ctx context.Context, argument []string, admin AdminPort) error {
	if s.SASL || s.usesKerberos() {
		return Usagef("the admin port takes only the digest super user: leave out --sasl and the Kerberos flags")
	}
	query := url.Values{}
	wanted := func(serverView) bool { return true }
	if len(argument) > 0 {
		id, err := member.ParseID(argument[0])
		if err != nil {
			return Usagef("%w", err)
		}
		query.Set("to", strconv.FormatUint(id, 10))
		wanted = func(v serverView) bool { return v.member == nil || v.member.ID == id }
	}
	v, err := s.survey(ctx)
	if err != nil {
		return err
	}
	old, hasLeader := v.leader()
	switch {
	case v.servers[0].mode == "standalone":
		return errors.New("the server is standalone, so there is none to hand over to")
	case !hasLeader:
		return &ExitError{ExitUnreachable, errors.New("no leader was found; see paddock status")}
	case len(argument) > 0 && old.member != nil && wanted(old):
		return s.printLeader(old)
	case !slices.ContainsFunc(v.servers, func(v serverView) bool { return v.mode == "follower" && wanted(v) }):
		return errors.New("no such follower is serving; see paddock status")
	}
	host, _, _ := net.SplitHostPort(old.address)
	endpoint, secure, err := admin.Command(host, "transfer_leader")
	if err != nil {
		return err
	}
	endpoint.RawQuery = query.Encode()
	if err := s.postTransfer(ctx, endpoint, secure); err != nil {
		return err
	}
	successor, err := s.awaitSuccessor(ctx, v, old)
	if err != nil {
		return err
	}
	if !wanted(successor) {
		return fmt.Errorf("server %d won the election instead", successor.member.ID)
	}
	return s.printLeader(successor)
}

func (s *Session) postTransfer(ctx context.Context, endpoint *url.URL, secure *tls.Config) error {
	r := adminRequest{method: http.MethodPost, endpoint: endpoint, secure: secure, timeout: s.Timeout}
	if s.Auth != "" {
		r.authorization = "digest " + s.Auth
	}
	_, err := r.send(ctx)
	return err
}

// awaitSuccessor asks the followers until one leads.
func (s *Session) awaitSuccessor(ctx context.Context, v survey, old serverView) (serverView, error) {
	p, err := s.prober()
	if err != nil {
		return serverView{}, err
	}
	deadline := time.Now().Add(s.Timeout)
	for time.Now().Before(deadline) {
		for _, server := range v.servers {
			if server.mode == "follower" && p.probe(ctx, server.address).mode == "leader" {
				return server, nil
			}
		}
		if err := pause(ctx, leaderPollInterval); err != nil {
			return serverView{}, err
		}
	}
	const format = "%s agreed to hand over, but no successor served within %v; see paddock status"
	return serverView{}, &ExitError{ExitUnreachable, fmt.Errorf(format, old.address, s.Timeout)}
}

func (s *Session) printLeader(leader serverView) error {
	result := struct {
		ID      *uint64 `json:"id,omitempty"`
		Address string  `json:"address"`
	}{Address: leader.address}
	name := "the server"
	if leader.member != nil {
		result.ID = &leader.member.ID
		name = fmt.Sprint("server ", leader.member.ID)
	}
	if s.JSON {
		return WriteJSON(s.Out, result)
	}
	_, err := fmt.Fprintf(s.Out, "%s at %s leads\n", name, Escape(leader.address))
	return err
}
