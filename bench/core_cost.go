package bench

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/paddock/paddock/loadgen"
)

// coreCost measures the part of a server's work that more cores cannot share.
func coreCost(t *trial) error {
	if t.system.isApache() {
		t.logf("skipped: only Paddock has a Core")
		return nil
	}
	if err := t.profileCore("the Core's CPU for a write", loadgen.Reads(0)); err != nil {
		return err
	}
	return t.profileCore("the Core's CPU for an operation at 90% reads", loadgen.Reads(0.9))
}

// profileCore records the server's CPU time for one operation, times the Core's share of its profile.
func (t *trial) profileCore(name string, mix loadgen.Mix) error {
	ports, err := freePorts(1)
	if err != nil {
		return err
	}
	settings := []string{
		"admin.enableServer=true",
		"admin.serverAddress=127.0.0.1",
		fmt.Sprint("admin.serverPort=", ports[0]),
		"admin.pprof=true",
	}
	return t.onData(setup{servers: 1, settings: settings}, loadgen.DefaultData(), func(s subject) error {
		load := t.load(mix)
		load.Duration = max(time.Second, load.Duration.Round(time.Second)) // a profile lasts whole seconds
		url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", loopback(ports[0]), load.Duration.Seconds())
		for range t.options.Runs {
			micros, err := t.runProfiled(s, load, url)
			if err != nil {
				return err
			}
			t.record(name, microseconds, micros)
			t.endTurn()
			load.Warmup = t.briefWarmup()
		}
		return nil
	})
}

func (t *trial) runProfiled(s subject, load loadgen.Load, url string) (coreMicros float64, err error) {
	var share float64
	fetched := make(chan error, 1)
	load.OnStart = func() {
		go func() {
			var err error
			share, err = t.fetchCoreShare(url)
			fetched <- err
		}()
	}
	result, cpuSeconds, err := t.runLoad(s, load)
	if err != nil {
		return 0, err
	}
	if err := <-fetched; err != nil {
		return 0, fmt.Errorf("profiling the server: %w", err)
	}
	return share * cpuSeconds * 1e6 / float64(max(1, result.Operations)), nil
}

func (t *trial) fetchCoreShare(url string) (float64, error) {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	p, err := profile.Parse(response.Body)
	if err != nil {
		return 0, err
	}
	return coreShare(p)
}

// coreShare counts a step of the Core on whichever goroutine it ran.
func coreShare(p *profile.Profile) (float64, error) {
	var inCore, all int64
	for _, sample := range p.Sample {
		all += sample.Value[0]
		if slices.ContainsFunc(sample.Location, isCoreStep) {
			inCore += sample.Value[0]
		}
	}
	if inCore == 0 {
		return 0, errors.New("the profile shows no step of the Core")
	}
	return float64(inCore) / float64(all), nil
}

func isCoreStep(location *profile.Location) bool {
	return slices.ContainsFunc(location.Line, func(line profile.Line) bool {
		name := line.Function.Name
		// The second name is the first release's.
		return strings.HasSuffix(name, "/pipeline.(*core).step") || strings.HasSuffix(name, "/pipeline.(*Replica).stepCore")
	})
}
