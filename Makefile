GOLANGCI_LINT ?= golangci-lint

.PHONY: build test lint clean dist

build:
	CGO_ENABLED=0 go build -trimpath -o bin/paddock ./cmd/paddock

test:
	go test ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not gofmt-clean: $$unformatted"; exit 1; }
	go vet -tags compat ./...
	$(GOLANGCI_LINT) run

dist:
	deploy/dist.sh

clean:
	rm -rf bin dist

# SEED=n replays one seed with its trace.
SEEDS ?= 100000
FROM ?= 1
SEED ?= 0

.PHONY: sim sim-faults

sim:
	go test ./test/sim -run "^TestSeeds$$" -count 1 -timeout 0 -v -seeds $(SEEDS) -from $(FROM) -seed $(SEED)

sim-faults:
	go test ./test/sim -run "^TestPlantedFaultsAreCaught$$" -count 1 -timeout 0 -v -planted
