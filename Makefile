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
