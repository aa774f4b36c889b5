package config

import (
	"net"
	"slices"
	"strconv"
	"strings"
)

// Setting is a zoo.cfg key with its value.
type Setting struct {
	Key   string
	Value string
}

// Settings lists the settings in effect, defaults included and secrets hidden.
func (c Config) Settings() []Setting {
	if filled, err := c.WithDefaults(); err == nil {
		c = filled
	}
	d := draftOf(c)
	var settings []Setting
	for _, key := range d.keys() {
		inUse := true
		if strings.HasPrefix(key.name, quorumTLSPrefix) {
			inUse = c.QuorumTLS != nil || c.AdminTLS != nil
		} else if strings.HasPrefix(key.name, clientTLSPrefix) {
			inUse = c.ClientTLS != nil
		}
		if value := key.show(); inUse && value != "" {
			settings = append(settings, Setting{key.name, value})
		}
	}
	for _, family := range d.families() {
		if family.show != nil {
			settings = append(settings, family.show()...)
		}
	}
	return settings
}

func draftOf(c Config) *draft {
	split := func(address string) listenerDraft {
		host, port, _ := net.SplitHostPort(address)
		return listenerDraft{host, port}
	}
	d := &draft{
		Config:          c,
		client:          split(c.ClientAddress),
		secure:          split(c.SecureClientAddress),
		admin:           split(c.AdminAddress),
		metrics:         split(c.MetricsAddress),
		myID:            strconv.FormatUint(c.ID, 10),
		snapSizeLimitKB: (c.SnapSizeLimitBytes + 1023) >> 10,
		adminDisabled:   c.AdminAddress == "",
		sslQuorum:       c.QuorumTLS != nil && !c.QuorumDialPlain,
		enforceAuth:     len(c.EnforceAuthSchemes) > 0,
		requireSASL:     slices.Equal(c.EnforceAuthSchemes, []string{"sasl"}),
	}
	if !c.KeepAllFiles {
		d.purgeHours = 1
	}
	if c.MetricsAddress != "" {
		d.metricsClass = prometheusClass
	}
	if c.ClientTLS != nil {
		d.clientTLS.Options = *c.ClientTLS
	}
	if c.AdminTLS != nil {
		d.quorumTLS.Options = *c.AdminTLS
		d.forceHTTPS = !c.AdminPortUnification
		d.adminNeedsCertificate = c.AdminTLS.ClientAuth != "none"
	}
	if c.QuorumTLS != nil {
		d.quorumTLS.Options = *c.QuorumTLS
	}
	return d
}
