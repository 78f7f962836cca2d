# The same image as `make image` builds. From the root of the repository:
#
#   docker build -f docs/deploy/Dockerfile -t likelock:local .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN mkdir -p /image/etc/ssl/certs && mkdir -m 1777 /image/tmp && \
    cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs && cp LICENSE /image && \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /image/likelock ./cmd/likelock

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.version=$VERSION
COPY --from=build /image /
USER 65532:65532
ENV LIKELOCK_LISTEN=:8080
EXPOSE 8080/tcp
ENTRYPOINT ["/likelock"]
CMD ["serve"]
