package monitor

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// prometheusHandler has a registry of its own, since a process may hold many servers.
func (m *Monitor) prometheusHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{m},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	// A compressor would take more memory than the few kilobytes that it saves.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

type collector struct{ *Monitor }

// Describe names nothing in advance, because the figures change with the server's role.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := c.replica.Status()
	about := prometheus.NewDesc("server_info", "The server's version and role, in its labels.", nil,
		prometheus.Labels{"version": c.build.Version, "state": s.Mode})
	out <- prometheus.MustNewConstMetric(about, prometheus.GaugeValue, 1)
	verdicts := c.verdicts()
	for _, v := range scoped(&verdicts) {
		about := prometheus.NewDesc("health_info", "The verdicts and their causes, in its labels.", nil,
			prometheus.Labels{"scope": v.scope, "state": string(v.State), "cause": string(v.Cause)})
		out <- prometheus.MustNewConstMetric(about, prometheus.GaugeValue, 1)
	}
	// Prometheus takes a total that falls for a restart, so srst must not touch these.
	for _, f := range c.figures(&s, s.Lifetime(), &verdicts) {
		labels := prometheus.Labels{}
		if f.label.key != "" {
			labels[f.label.key] = f.label.value
		}
		desc := prometheus.NewDesc(f.name, f.help, nil, labels)
		switch f.kind {
		case gaugeFigure:
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, f.value)
		case counterFigure:
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, f.value)
		case summaryFigure:
			out <- prometheus.MustNewConstSummary(desc, uint64(f.count), f.value, f.quantiles)
		}
	}
}
