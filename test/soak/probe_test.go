package soak

import (
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/testkit/processtest"
)

const (
	mebibyte = 1 << 20
	// diskMetric is measured here. The others come from the server's /metrics.
	diskMetric = "disk"
)

var gauges = [...]struct {
	name, metric string
	unit, slack  float64
}{
	{"resident MiB", "process_resident_memory_bytes", mebibyte, 3},
	{"goroutines", "go_goroutines", 1, 2},
	{"descriptors", "open_file_descriptor_count", 1, 3},
	{"disk MiB", diskMetric, mebibyte, 40}, // the log comes and goes in segments of 32
	{"znodes", "znode_count", 1, 200},
	{"sessions", "global_sessions", 1, 20},
	{"watches", "watch_count", 1, 20},
}

// probe gathers one server's figures.
type probe struct {
	server      *processtest.Server
	admin       string
	series      [len(gauges)][]float64
	first, last map[string]float64
}

func (p *probe) sample(t *testing.T) {
	if !p.server.Running() {
		t.Fatalf("server %d has exited", p.server.ID)
	}
	metrics, err := p.scrape()
	if err != nil {
		t.Logf("server %d missed a sample: %v", p.server.ID, err)
		return
	}
	metrics[diskMetric] = folderBytes(p.server.DataDir)
	for i, g := range gauges {
		value, found := metrics[g.metric]
		if !found {
			t.Fatalf("server %d does not report %s", p.server.ID, g.metric)
		}
		p.series[i] = append(p.series[i], value/g.unit)
	}
	p.last = metrics
	if p.first == nil {
		p.first = metrics
	}
}

// rise is how far a counter went during the churn.
func (p *probe) rise(metric string) float64 { return p.last[metric] - p.first[metric] }

func (p *probe) scrape() (map[string]float64, error) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get("http://" + p.admin + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			metrics[name] = value
		}
	}
	return metrics, err
}

// folderBytes skips the files that go while it counts.
func folderBytes(dir string) (total float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Size())
		}
		return nil
	})
	return total
}
