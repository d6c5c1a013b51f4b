# rankgrid itself, with the distribution's two MPIs and PoCL, for a CI agent. Build it from the
# repository's root. See docs/containers.md.
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

COPY tools/packages.sh /tmp/packages.sh
RUN . /tmp/packages.sh \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        git $(packages_for run) \
    && rm -rf /var/lib/apt/lists/* /tmp/packages.sh

RUN --mount=type=bind,target=/source \
    meson setup /tmp/build /source -Dtests=disabled -Dnvcc=disabled \
    && meson install --quiet -C /tmp/build \
    && rm -rf /tmp/build

CMD ["rankgrid", "--help"]
