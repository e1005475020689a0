# From the repository's root: docker build -f deploy/Dockerfile -t quartet .
# A project's checks run in this image, so extend it with the project's toolchain.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/quartet ./cmd/quartet

FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl git make openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home quartet \
 && install -d -o quartet -m 0700 /var/lib/quartet
COPY --from=build /out/quartet /usr/local/bin/quartet
USER 10001
ENV QUARTET_HOME=/var/lib/quartet
# tini reaps orphans, and sends SIGTERM to Quartet alone, so a running command can finish.
ENTRYPOINT ["tini", "--", "quartet"]
CMD ["worker", "--metrics", ":9090"]
