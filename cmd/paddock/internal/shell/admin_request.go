package shell

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
)

// maxAnswerBytes has room for a million sessions.
const maxAnswerBytes = 512 << 20

// adminRequest is one command for an admin port.
type adminRequest struct {
	method        string
	endpoint      *url.URL
	secure        *tls.Config
	authorization string
	timeout       time.Duration // for the response to begin, and for each read of its body
}

// send returns the JSON body of a success.
func (r adminRequest) send(ctx context.Context) (body []byte, err error) {
	err = r.exchange(ctx, func(response *http.Response) (err error) {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
		if err != nil {
			return r.unreachable(ctx, err)
		}
		return r.refusal(response, body)
	})
	return body, err
}

// exchange sends the request, and calls read if there is a response.
func (r adminRequest) exchange(ctx context.Context, read func(*http.Response) error) error {
	silent := fmt.Errorf("no answer in %v (--timeout)", r.timeout)
	if r.method == http.MethodPost {
		silent = fmt.Errorf("%w: %w", silent, client.ErrOutcomeUnknown)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.timeout, func() { cancel(silent) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, r.method, r.endpoint.String(), nil)
	if err != nil {
		return err
	}
	if r.authorization != "" {
		request.Header.Set("Authorization", r.authorization)
	}
	// A bare transport hands the password to no proxy, and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: r.secure}).RoundTrip(request)
	if err != nil {
		return r.unreachable(ctx, err)
	}
	defer response.Body.Close()
	response.Body = timedBody{response.Body, silence, r.timeout}
	err = read(response)
	if err != nil && ctx.Err() != nil {
		return r.unreachable(ctx, err)
	}
	return err
}

func (r adminRequest) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return &ExitError{ExitUnreachable, fmt.Errorf("the admin port %s: %w", r.endpoint.Host, context.Cause(ctx))}
	}
	const format = "the admin port %s: %w; --admin names another"
	return &ExitError{ExitUnreachable, fmt.Errorf(format, r.endpoint.Host, innermost(err))}
}

var errNoSuchCommand = errors.New("it is ZooKeeper or an earlier release of Paddock")

func (r adminRequest) refusal(response *http.Response, body []byte) error {
	var answer struct {
		Error  string
		Leader *uint64 `json:"leader_id"`
	}
	if json.Unmarshal(body, &answer) != nil {
		answer.Error = strings.TrimSpace(string(body))
	}
	host := r.endpoint.Host
	refusal := fmt.Errorf("%s answered %s: %.300s", host, Escape(response.Status), Escape(answer.Error))
	switch status := response.StatusCode; {
	case status/100 == 2 && answer.Error == "":
		return nil
	case strings.HasPrefix(answer.Error, "Unknown command"):
		return fmt.Errorf("%s has no %s: %w", host, r.endpoint.Path, errNoSuchCommand)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &ExitError{ExitDenied, fmt.Errorf("%w; give --auth or PADDOCK_AUTH the super user's user:password", refusal)}
	case status == http.StatusConflict:
		if answer.Leader != nil && strings.Contains(answer.Error, "not the leader") {
			refusal = fmt.Errorf("%w; --admin must be the admin port of the leader, server %d", refusal, *answer.Leader)
		}
		return &ExitError{ExitConflict, refusal}
	case status == http.StatusGone:
		return &ExitError{ExitNoNode, errors.New(Escape(answer.Error))}
	case status == http.StatusNotFound:
		return fmt.Errorf("%s has no %s: it is not Paddock's admin port, or admin.commandURL differs", host, r.endpoint.Path)
	}
	return refusal
}

// timedBody counts only the time in a read as the server's silence.
type timedBody struct {
	io.ReadCloser
	silence *time.Timer
	timeout time.Duration
}

func (r timedBody) Read(b []byte) (int, error) {
	r.silence.Reset(r.timeout)
	defer r.silence.Stop()
	return r.ReadCloser.Read(b)
}
