# From the top of the checkout:
#
#   docker build -f deploy/image/Dockerfile -t shoal .
#   docker build -f deploy/image/Dockerfile -t shoal-cuda --target pjrt .
ARG BASE=debian:bookworm-slim

FROM $BASE AS build
WORKDIR /src
COPY tools/setup.sh tools/
RUN tools/setup.sh build
COPY deploy/image/fetch-libsodium.sh deploy/image/
RUN deploy/image/fetch-libsodium.sh /sodium
COPY . .
RUN make install DESTDIR=/stage && deploy/image/assemble.sh /stage/usr/local /sodium /image

FROM $BASE AS plugin
ARG PLUGIN="jax-cuda13-plugin[with-cuda]==0.10.2"
RUN apt-get update -qq && apt-get install -qq --yes --no-install-recommends python3-venv \
    && python3 -m venv /opt/plugin && /opt/plugin/bin/pip install --quiet --no-cache-dir "$PLUGIN"

# With a PJRT plugin, which a worker finds through VIRTUAL_ENV. No Python is run. It is on Debian, since a plugin and
# its driver may need any of the system's libraries.
FROM $BASE AS pjrt
COPY --from=plugin /opt/plugin/lib /opt/plugin/lib
COPY --from=build /image/usr /usr
COPY --from=build --chown=65532:65532 /image/data /data
ENV VIRTUAL_ENV=/opt/plugin SHOAL_LIBSODIUM=/usr/local/lib/libsodium.so.26
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["shoal"]

# The default: the three programs and the libraries that they load. It has no shell.
FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title=Shoal org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/usr/local/bin SHOAL_LIBSODIUM=/usr/local/lib/libsodium.so.26
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["shoal"]
