# From the repository's root: docker build -f deploy/Dockerfile -t paddock .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH="$TARGETARCH" go build -trimpath -o /out/paddock \
      -ldflags "-s -w -X github.com/paddock/paddock/internal/buildinfo.version=$VERSION" ./cmd/paddock \
 && mkdir -p /out/state/paddock /out/doc \
 && GOARCH="$TARGETARCH" deploy/notices.sh >/out/doc/THIRD_PARTY_NOTICES \
 && cp LICENSE /out/doc/

FROM scratch
COPY --from=build /out/paddock /usr/bin/paddock
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
COPY --from=build /out/doc/ /usr/share/doc/paddock/
COPY deploy/container.cfg /etc/paddock/zoo.cfg
USER 65532:65532
ENV PADDOCK_CONFIG=/etc/paddock/zoo.cfg
VOLUME /var/lib/paddock
EXPOSE 2181 2888 8080
# Ten minutes to load the data.
HEALTHCHECK --start-period=10m CMD ["/usr/bin/paddock", "healthcheck", "--pid", "1"]
ENTRYPOINT ["/usr/bin/paddock"]
CMD ["serve"]
