# The sandbox's image, with Chromium added. `hartline sandbox install browser` builds it. To build it yourself:
#
#     docker build --build-arg BASE=hartline-sandbox -t hartline-sandbox-browser - < sandbox/parts/browser.Dockerfile
ARG BASE
FROM ${BASE}

USER 0:0
# Playwright's Node.js needs libatomic.
RUN apt-get update && apt-get install -y \
    --no-install-recommends chromium-headless-shell fonts-liberation fonts-noto-color-emoji libatomic1 \
    && rm -rf /var/lib/apt/lists/*
USER 65534:65534
