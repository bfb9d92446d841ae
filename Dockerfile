# A static, non-root image:
#   docker build --build-arg VERSION=0.2.0 -t REPOSITORY:0.2.0 .

FROM --platform=$BUILDPLATFORM golang:1.26 AS go

FROM go AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY engine engine
COPY rules rules
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /windvane ./cmd/windvane

FROM scratch AS base
# http actions need root certificates. Time zones are compiled in.
COPY --from=go /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
USER 65532:65532
ENTRYPOINT ["/windvane"]

# A release builds this target, so that its images hold the binaries of its archives.
FROM base AS prebuilt
ARG TARGETPLATFORM
COPY $TARGETPLATFORM/windvane /windvane

FROM base
COPY --from=build /windvane /windvane
