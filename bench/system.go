package bench

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// The columns of a report. Apache's are followed by the network layer.
const (
	paddock       = "Paddock"
	paddockNative = paddock + nativeSuffix
	baseline      = "Baseline" // the build that Options.Against names
	nativeSuffix  = " native"
	apache        = "Apache"
	machine       = "This machine"
)

// system is one contender.
type system struct {
	name    string
	binary  string // of a Paddock that the suite starts
	layer   string // of an Apache that the suite starts
	servers string // of one that is already running
}

func (s system) isApache() bool { return strings.HasPrefix(s.name, apache) }

func (o Options) systems() (systems []system) {
	if !o.ApacheOnly && (!o.external() || o.PaddockServers != "") {
		systems = append(systems, system{name: paddock, binary: o.Paddock, servers: o.PaddockServers})
	}
	if o.Against != "" {
		systems = append(systems, system{name: baseline, binary: o.Against})
	}
	if !o.PaddockOnly && o.ApacheServers != "" {
		systems = append(systems, system{name: apache, servers: o.ApacheServers})
	}
	if o.startsApache() {
		for _, layer := range o.ApacheLayers {
			systems = append(systems, system{name: apache + " " + layer, layer: layer})
		}
	}
	return systems
}

func connectionFactory(layer string) string {
	switch layer {
	case "nio":
		return "org.apache.zookeeper.server.NIOServerCnxnFactory"
	case "netty":
		return "org.apache.zookeeper.server.NettyServerCnxnFactory"
	}
	return ""
}

// settings are the lines of zoo.cfg that do not depend on the server.
func (s system) settings() []string {
	lines := []string{
		"tickTime=2000", "initLimit=10", "syncLimit=5", "maxClientCnxns=0",
		"clientPortAddress=127.0.0.1", "admin.enableServer=false",
	}
	if s.isApache() {
		lines = append(lines, "globalOutstandingLimit=100000", "snapCount=2000000")
		lines = append(lines, "serverCnxnFactory="+connectionFactory(s.layer))
	}
	return lines
}

func (s system) command(o *Options, configFile string, heapMiB int) []string {
	if !s.isApache() {
		return []string{s.binary, "serve", "--config", configFile}
	}
	words := []string{o.Java, "-cp", o.Classpath, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}
	words = append(words, "-Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.audit=info") // only with audit.enable
	if heapMiB > 0 {
		words = append(words, fmt.Sprintf("-Xmx%dm", heapMiB))
	}
	return append(words, "org.apache.zookeeper.server.quorum.QuorumPeerMain", configFile)
}

func apacheVersion(ctx context.Context, o *Options) (string, error) {
	const mainClass = "org.apache.zookeeper.version.VersionInfoMain"
	output, err := exec.CommandContext(ctx, o.Java, "-cp", o.Classpath, mainClass).CombinedOutput()
	if err != nil {
		const advice = "install Debian's zookeeper and libnetty-java, or use --classpath or --paddock-only"
		return "", fmt.Errorf("cannot run Apache ZooKeeper; %s: %w\n%s", advice, err, output)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return strings.TrimSpace(lines[len(lines)-1]), nil
}
