FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends tcc libc6-dev
WORKDIR /src
COPY greet.c .
RUN tcc -o greet greet.c

FROM debian:bookworm-slim
RUN <<EOF
set -e
apt-get update
apt-get install -y --no-install-recommends busybox
rm -rf /var/lib/apt/lists/*
useradd --create-home app
EOF
COPY --from=build /src/greet /srv/cgi-bin/
ARG GREETING="Hello from a Dockerfile"
ENV GREETING=$GREETING
USER app
WORKDIR /srv
EXPOSE 8080
CMD ["busybox", "httpd", "-f", "-p", "8080"]
