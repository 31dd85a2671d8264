# From the top of the checkout: docker build -f deploy/Dockerfile -t spread-exporter:0.1.0 .
# `make image` gives the same image with no container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY collector collector
ARG TARGETOS TARGETARCH
ARG VERSION=devel
ARG REVISION=unknown
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /spread-exporter \
    -ldflags "-s -w -X github.com/prometheus/common/version.Version=$VERSION -X github.com/prometheus/common/version.Revision=$REVISION" \
    ./cmd/spread-exporter

FROM scratch
COPY --from=build /spread-exporter /spread-exporter
USER 65532:65532
EXPOSE 19737
ENTRYPOINT ["/spread-exporter"]
