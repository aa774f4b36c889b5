// Package bench runs Paddock and Apache ZooKeeper in turn under the same loads,
// from the same client, with fsync on, and compares them.
//
// [Run] starts each server as a child process on loopback, with a fresh folder,
// and leaves neither behind. A failed experiment is part of the [Report] and does
// not stop the others.
package bench

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Options say what to run, and for how long.
type Options struct {
	// Only names experiments, or single cases as "experiment/case". Empty is the default
	// selection, and "all" is every experiment.
	Only     []string      `json:"only"`
	Runs     int           `json:"runs"`
	Duration time.Duration `json:"duration_ns"` // of one run of one load
	// Warmup comes before each load on Apache. Paddock gets a fifth of it.
	Warmup time.Duration `json:"warmup_ns"`
	// Scale multiplies the large counts of znodes, sessions and watchers.
	Scale float64 `json:"scale"`

	// Against is another Paddock binary. With it, the two builds are compared and Apache is left out.
	Against string `json:"against,omitempty"`
	// Pairs is how often each experiment runs on both builds, each time on fresh servers.
	Pairs int `json:"pairs,omitempty"`

	// Targets adds the developers' own goals to the Markdown report, each with its verdict.
	Targets bool `json:"targets,omitempty"`

	NoNative    bool `json:"no_native,omitempty"` // leaves out the native protocol's column
	PaddockOnly bool `json:"paddock_only"`
	ApacheOnly  bool `json:"apache_only"`
	// With either address, only running servers are measured, and none is started or killed.
	PaddockServers string `json:"paddock_servers,omitempty"`
	ApacheServers  string `json:"apache_servers,omitempty"`

	Dir          string    `json:"-"` // holds the servers' folders
	Paddock      string    `json:"-"` // the binary
	Java         string    `json:"-"`
	Classpath    string    `json:"-"`
	ApacheLayers []string  `json:"apache_layers"` // "nio", "netty" or both
	Log          io.Writer `json:"-"`             // progress
}

// DefaultOptions are those of the published figures. Paddock is left to fill in.
func DefaultOptions() Options {
	// The manifest of Debian's zookeeper.jar leaves out a logger and parts of Netty.
	var jars []string
	names := []string{
		"zookeeper", "slf4j-simple", "netty-codec", "netty-resolver", "netty-transport-native-unix-common",
	}
	for _, name := range names {
		jars = append(jars, "/usr/share/java/"+name+".jar")
	}
	return Options{
		Runs:         3,
		Pairs:        6,
		Duration:     3 * time.Second,
		Warmup:       10 * time.Second,
		Scale:        1,
		Dir:          ".",
		Java:         "java",
		Classpath:    strings.Join(jars, ":"),
		ApacheLayers: []string{"nio", "netty"},
		Log:          io.Discard,
	}
}

// QuickOptions run every experiment briefly and small.
func QuickOptions() Options {
	o := DefaultOptions()
	o.Only = []string{"all"}
	o.ApacheLayers = []string{"nio"}
	o.Runs = 1
	o.Duration = 400 * time.Millisecond
	o.Warmup = 400 * time.Millisecond
	o.Scale = 0.03
	return o
}

// AgainstOptions suit a comparison with another build, in which the pairs take the place of the runs.
func AgainstOptions(binary string) Options {
	o := DefaultOptions()
	o.Against = binary
	o.Runs = 1
	o.Duration = 2 * time.Second
	o.Warmup = 5 * time.Second
	return o
}

// shortened reports whether the options fall short of the defaults.
func (o Options) shortened() bool {
	standard := DefaultOptions()
	briefer := o.Warmup < standard.Warmup || o.Duration < standard.Duration
	return briefer || o.Runs < standard.Runs || o.Scale != standard.Scale
}

// soleLayer is the network layer of the Apache that the suite starts, if there is just one.
func (o Options) soleLayer() string {
	layers := slices.Compact(slices.Clone(o.ApacheLayers))
	if len(layers) == 1 && o.startsApache() {
		return layers[0]
	}
	return ""
}

func (o Options) startsApache() bool { return !o.PaddockOnly && !o.external() && o.Against == "" }

func (o Options) external() bool { return o.PaddockServers != "" || o.ApacheServers != "" }

func (o Options) validate() error {
	switch {
	case o.Runs < 1:
		return fmt.Errorf("runs is %d, and must be 1 or more", o.Runs)
	case o.Duration <= 0 || o.Warmup < 0:
		return errors.New("the duration must be positive, and the warm-up not negative")
	case !(o.Scale > 0 && o.Scale <= 5):
		return fmt.Errorf("the scale is %v, and must be above 0 and at most 5", o.Scale)
	case o.Against != "" && o.Pairs < 1:
		return fmt.Errorf("pairs is %d, and must be 1 or more", o.Pairs)
	case o.Against != "" && (o.ApacheOnly || o.external()):
		return errors.New("a comparison of two builds starts its own servers, and none of Apache")
	case len(o.ApacheLayers) == 0:
		return errors.New("no network layer is named for Apache")
	case len(o.systems()) == 0:
		return errors.New("the options leave no server to measure")
	}
	for _, layer := range o.ApacheLayers {
		if connectionFactory(layer) == "" {
			return fmt.Errorf("the network layer %q is neither nio nor netty", layer)
		}
	}
	if o.Against != "" {
		_, err := exec.LookPath(o.Against)
		return err
	}
	return nil
}
