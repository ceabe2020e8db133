# The image that Docker sandboxes run. Hartline builds it at first need. To build it yourself, from the checkout:
#
#     docker build -f deploy/sandbox.Dockerfile -t hartline-sandbox sandbox
#
# The base needs bash, and Python 3.11 or later with venv.
ARG BASE=python:3.12-slim
FROM ${BASE}

# On a base that is not of Debian's family, these are yours to add.
RUN if command -v apt-get && ! (command -v git && command -v curl); then \
        apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git \
        && rm -rf /var/lib/apt/lists/*; \
    fi

COPY toolbox.lock /opt/toolbox.lock
RUN python3 -m venv /opt/toolbox \
    && /opt/toolbox/bin/pip install --no-cache-dir --no-deps --only-binary=:all: -r /opt/toolbox.lock

# Each sandbox starts its home folder as a copy of this one, so that matplotlib finds its font index ready.
RUN mkdir -p /opt/toolbox/home /mnt/skills \
    && HOME=/opt/toolbox/home /opt/toolbox/bin/python -c "import matplotlib.font_manager" \
    && chmod -R a+rX /opt/toolbox/home

USER 65534:65534
