package recipe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"net"
	"strconv"

	"github.com/paddock/paddock/client"
)

// StatusAlive is the status of an [Instance] that serves.
const StatusAlive = "ALIVE"

// ServerSet is a [Group] of service instances, in the format of Twitter's ServerSet.
type ServerSet struct{ group *Group }

// Instance is a member of a [ServerSet].
type Instance struct {
	Endpoint   Endpoint            `json:"serviceEndpoint"`
	Additional map[string]Endpoint `json:"additionalEndpoints"`
	Status     string              `json:"status"` // StatusAlive if left empty
	Shard      *int                `json:"shard,omitempty"`
}

// Endpoint is where an instance listens.
type Endpoint struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// String returns the address as net.Dial takes it.
func (e Endpoint) String() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }

func (e Endpoint) valid() bool { return e.Host != "" && e.Port > 0 && e.Port <= math.MaxUint16 }

// NewServerSet returns the service at path.
func NewServerSet(c *client.Client, path string, options ...Option) *ServerSet {
	return &ServerSet{NewGroup(c, path, options...)}
}

// Register announces an instance until it is released or the session ends.
func (s *ServerSet) Register(ctx context.Context, instance Instance) (*Hold, error) {
	data, err := instance.encode()
	if err != nil {
		return nil, s.group.place.failed(ctx, "register in", err)
	}
	return s.group.Join(ctx, data)
}

func (i Instance) encode() ([]byte, error) {
	if !i.Endpoint.valid() {
		return nil, fmt.Errorf("%w: endpoint %q", client.ErrBadArguments, i.Endpoint)
	}
	i.Status = cmp.Or(i.Status, StatusAlive)
	if i.Additional == nil {
		i.Additional = map[string]Endpoint{} // an object, never null
	}
	return json.Marshal(i)
}

// Instances returns those that are alive, oldest first. It leaves out a member
// whose data is not an instance; a [Group] at the same path shows those too.
func (s *ServerSet) Instances(ctx context.Context) ([]Instance, error) { return first(s.Watch(ctx)) }

// Watch yields [ServerSet.Instances], and again when the members change, and
// ends after any error. A slow consumer skips to the latest.
func (s *ServerSet) Watch(ctx context.Context) iter.Seq2[[]Instance, error] {
	return instancesOf(s.group.Watch(ctx))
}

func instancesOf(group iter.Seq2[[]Member, error]) iter.Seq2[[]Instance, error] {
	return func(yield func([]Instance, error) bool) {
		for members, err := range group {
			var alive []Instance
			for _, member := range members {
				if instance, ok := parseInstance(member.Data); ok && instance.Status == StatusAlive {
					alive = append(alive, instance)
				}
			}
			if !yield(alive, err) {
				return
			}
		}
	}
}

func parseInstance(data []byte) (instance Instance, ok bool) {
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &instance)
	return instance, err == nil && instance.Endpoint.valid()
}
