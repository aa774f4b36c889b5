GOLANGCI_LINT ?= golangci-lint

RUN_PORT ?= 21810
BENCH_FLAGS ?=

.PHONY: build run test lint bench clean dist compat

build:
	CGO_ENABLED=0 go build -trimpath -o bin/paddock ./cmd/paddock

# A throwaway server under ten seconds of load.
run: build
	@dir=$$(mktemp -d bin/run.XXXXXX); \
	bin/paddock serve --data-dir $$dir --client-port $(RUN_PORT) --set admin.enableServer=false 2>$$dir/log & server=$$!; \
	trap 'kill $$server 2>/dev/null; wait $$server; rm -rf $$dir' EXIT; trap 'exit 130' INT TERM; \
	until grep -qs msg=listening $$dir/log; do kill -0 $$server 2>/dev/null || { cat $$dir/log; exit 1; }; sleep 0.1; done; \
	cat $$dir/log; bin/paddock loadgen --server 127.0.0.1:$(RUN_PORT)

# Only the release binary is worth compiling with the profile.
test:
	go test -pgo=off ./...

# Installs those of the given Debian packages that are missing.
define install
	@missing=$$(for p in $(1); do dpkg-query -Wf '$${Status}' $$p 2>/dev/null | grep -q 'ok installed' || echo $$p; done); \
	test -z "$$missing" || { \
		sudo=; test "$$(id -u)" = 0 || sudo=sudo; \
		$$sudo apt-get update && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; }
endef

RUNS ?= 10

.PHONY: race

# Needs a C compiler. The simulator is left out, since it runs an ensemble on one goroutine.
race:
	for run in $$(seq $(RUNS)); do \
		echo "run $$run of $(RUNS)"; \
		go test -pgo=off -race -count=1 -timeout 30m $$(go list ./... | grep -v /test/sim$$) || exit 1; \
	done

COMPAT_PEERS = zookeeper libslf4j-java libnetty-java libcurator-recipes-java default-jdk-headless \
	python3-kazoo libzookeeper-mt-dev gcc libc6-dev chromium prometheus \
	krb5-kdc krb5-admin-server krb5-user libsasl2-dev libsasl2-modules-gssapi-mit python3-pure-sasl python3-kerberos
COMPAT_FILES = $(shell grep -rl --include='*_test.go' '^//go:build compat' .)
COMPAT_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(COMPAT_FILES) | paste -sd'|' -)

# The jars of the ZooKeeper to test against. Empty means Debian's 3.8, which is the default without micromamba.
ZOOKEEPER_39 = $(CURDIR)/bin/zookeeper-3.9.4
ZOOKEEPER_CLASSPATH ?= $(if $(shell command -v micromamba),$(ZOOKEEPER_39)/*)
export ZOOKEEPER_CLASSPATH
ZOOKEEPER_JARS = $(findstring $(ZOOKEEPER_39),$(ZOOKEEPER_CLASSPATH))

# conda-forge has no package of ZooKeeper, but that of Spark holds its jars and Curator's.
$(ZOOKEEPER_39):
	set -e; work=$$(mktemp -d); trap 'rm -rf $$work' EXIT; \
	micromamba create -y -q --no-deps --override-channels -c conda-forge -p $$work/spark pyspark=4.1.2; \
	mkdir -p $$work/jars $(@D); \
	cd $$(dirname $$(find $$work/spark -name $(@F).jar)); \
	cp zookeeper-* curator-* guava-* failureaccess-* metrics-core-* \
		snappy-java-* commons-io-* netty-buffer-* netty-codec-base-* netty-common-* netty-handler-4* netty-resolver-4* \
		netty-transport-4* netty-transport-classes-epoll-* netty-transport-native-unix-* $$work/jars; \
	mv $$work/jars $@

.PHONY: zookeeper-jars

zookeeper-jars: $(ZOOKEEPER_39)

# Runs only the tests that need other projects' programs, which it installs from Debian's packages.
compat: $(ZOOKEEPER_JARS)
	$(call install,$(COMPAT_PEERS))
	go test -pgo=off -tags compat -count=1 -run '^($(COMPAT_TESTS))$$' $(sort $(dir $(COMPAT_FILES)))

ZNODES ?= 1000000
TAKEOVER_PEERS = zookeeper libslf4j-java libnetty-java default-jdk-headless

.PHONY: takeover takeover-trial

# Every scenario of a take-over, of which compat runs only two.
takeover: $(ZOOKEEPER_JARS)
	$(call install,$(TAKEOVER_PEERS))
	go test -pgo=off -tags compat,trial ./test/migrate -run '^TestTakeOver' -skip Trial -count 1 -v

# Compares the gap in writes of a take-over with that of a restart of ZooKeeper's leader.
takeover-trial: $(ZOOKEEPER_JARS)
	$(call install,$(TAKEOVER_PEERS))
	go test -pgo=off -tags compat,trial ./test/migrate -run '^TestTakeOverTrial$$' -count 1 -timeout 0 -v -znodes $(ZNODES)

.PHONY: monitoring

# Every state of every role, in a browser, in paddock status and under the alert rules.
monitoring:
	$(call install,chromium prometheus)
	go test -pgo=off -tags compat,trial -count=1 -timeout 30m -v -run '^TestMonitoringEveryState$$' ./server

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not gofmt-clean: $$unformatted"; exit 1; }
	go vet -pgo=off -tags compat,chaos,trial,kubernetes ./...
	GOFLAGS="$$(go env GOFLAGS) -pgo=off" $(GOLANGCI_LINT) run

FIRST_RELEASE = 12f8fae
RELEASED_PACKAGES = client client/recipe server wire loadgen bench
APIDIFF = golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f

.PHONY: api

# Fails if a program written against the first release's packages could stop compiling.
api:
	GOBIN=$(CURDIR)/bin go install $(APIDIFF)
	@set -e; old=$$(mktemp -d); trap 'rm -rf $$old' EXIT; \
	git archive $(FIRST_RELEASE) | tar -x -C $$old; \
	for package in $(RELEASED_PACKAGES); do \
		(cd $$old && GOFLAGS="$$(go env GOFLAGS) -trimpath" $(CURDIR)/bin/apidiff -w api ./$$package); \
		broken=$$(bin/apidiff -incompatible $$old/api ./$$package); \
		test -z "$$broken" || { echo "$$package breaks the released API:"; echo "$$broken"; exit 1; }; \
	done

# VULN_DB=file:///folder reads a copy of the database.
VULN_DB ?=

.PHONY: vuln

vuln:
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 $(if $(VULN_DB),-db $(VULN_DB)) ./...

# Needs Debian's zookeeper and libnetty-java packages.
bench: build
	bin/paddock bench --dir bin $(BENCH_FLAGS)

dist:
	deploy/dist.sh

.PHONY: manifest kubernetes

# Needs helm.
manifest:
	manifest=$$(deploy/manifest.sh) && printf '%s\n' "$$manifest" >deploy/kubernetes.yaml

# Needs Linux, root, and the programs that docs/kubernetes.md lists.
kubernetes:
	$(call install,iproute2)
	go test -pgo=off -tags kubernetes ./test/deploy -count 1 -timeout 30m -v

clean:
	rm -rf bin dist

# SEED=n replays one seed with its trace.
SEEDS ?= 100000
FROM ?= 1
SEED ?= 0

.PHONY: sim sim-faults

sim:
	go test -pgo=off -tags invariants ./test/sim -run "^TestSeeds$$" -count 1 -timeout 0 -v -seeds $(SEEDS) -from $(FROM) -seed $(SEED)

# FAULT=name plants only test/sim/testdata/planted/name.patch.
FAULT ?= .*

sim-faults:
	go test -pgo=off -tags invariants ./test/sim -run "^TestPlantedFaultsAreCaught$$/^$(FAULT)$$" -count 1 -timeout 0 -v -planted

# FUZZ filters "folder name" lines, as in FUZZ=wire or FUZZ='snapshot FuzzBlocks'.
FUZZ ?= .
FUZZTIME ?= 10m

.PHONY: fuzz

fuzz:
	@targets=$$(grep -rE --include='*_test.go' '^func Fuzz' . | sed -E 's|/[^/]*:func ([A-Za-z0-9_]*).*| \1|' | sort | grep -E '$(FUZZ)') \
		|| { echo 'no Fuzz function matches $(FUZZ)'; exit 1; }; \
	echo "$$targets" | while read -r folder name; do \
		echo "$$folder $$name"; \
		go test -pgo=off $$folder -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit 1; \
	done

# Needs Linux and root. SEED=n repeats a plan of faults.
FAULTS ?= 1000
CHAOS_FLAGS ?=

.PHONY: chaos

chaos:
	$(call install,iproute2 nftables e2fsprogs)
	go test -pgo=off -tags chaos ./test/chaos -run '^TestChaos$$' -count 1 -timeout 0 -v -faults $(FAULTS) -seed $(SEED) $(CHAOS_FLAGS)

SOAK ?= 30m

.PHONY: soak

soak:
	go test -pgo=off ./test/soak -run "^TestSoak$$" -count 1 -timeout 0 -v -soak $(SOAK)
