# Hartline's image. docker-compose.yml builds it. To build it yourself, from the checkout:
#
#     docker build -f deploy/Dockerfile -t hartline .
#
# The base is of Debian's family, and has Python 3.11 or later with venv.
ARG PYTHON_IMAGE=python:3.12-slim-bookworm
FROM ${PYTHON_IMAGE} AS system

# git fetches skills and pushes changes, curl asks for health, and socat hands Docker's socket to a user who is not root.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git socat \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 hartline \
    && useradd --uid 10001 --gid 10001 --home-dir /cache --no-log-init hartline \
    && install -d -o hartline -g hartline -m 700 /data /cache

# For two small services of docker-compose.yml, which then need not be made anew with each change of Hartline.
FROM system AS aide
COPY deploy/make-secrets.sh /

FROM system
ENV PATH=/venv/bin:$PATH
WORKDIR /app

# The libraries come first, so that a change of our own code does not install them again.
ARG IMAGE_EXTRAS=starter,embeddings,kubernetes,tracing
COPY pyproject.toml requirements.lock ./
RUN python3 -m venv /venv \
    && pip install --no-cache-dir --constraint requirements.lock uv \
    && UV_SYSTEM_CERTS=1 uv pip install --no-cache --python /venv --compile-bytecode --constraints requirements.lock \
        --requirements pyproject.toml --extra "reload${IMAGE_EXTRAS:+,$IMAGE_EXTRAS}"

# In place, so that docker-compose.dev.yml can lay the checkout over it.
COPY . .
RUN UV_SYSTEM_CERTS=1 uv pip install --no-cache --python /venv --no-deps --editable . \
    && python -m compileall -q adapters bots core sandbox skills storage \
    && chmod -R a+rX,go-w .

ENV HARTLINE_HOME=/data HARTLINE_HOST=0.0.0.0 XDG_CACHE_HOME=/cache
# A sandbox can be given only what is on a volume.
VOLUME ["/data", "/cache"]
WORKDIR /data
USER 10001:10001
EXPOSE 2026
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m --retries=6 \
    CMD curl --fail --silent --show-error --noproxy '*' "http://127.0.0.1:${HARTLINE_PORT:-2026}/health?probe=ready"
ENTRYPOINT ["hartline"]
CMD ["serve"]
