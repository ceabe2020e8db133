#!/bin/bash
# The tests marked `real_model`, with the starter's engine, an Ollama and Whisper, each on a very small model.
# Needs micromamba, and a model hub the first time. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

kept=${XDG_CACHE_HOME:-$HOME/.cache}/hartline-ci
trap 'tests/core/models/ollama_server.sh stop "$kept/ollama"' EXIT

HARTLINE_TEST_STARTER_MODEL=$(.venv/bin/python -m tests.bots.starter.fetch)
HARTLINE_TEST_WHISPER_MODEL=$(.venv/bin/python -m tests.core.attachments.whisper_model "$kept/whisper-tiny")
export HARTLINE_TEST_STARTER_MODEL HARTLINE_TEST_WHISPER_MODEL
ollama=$(tests/core/models/ollama_server.sh start "$kept/ollama" "$HARTLINE_TEST_STARTER_MODEL")
eval "$ollama"

HARTLINE_TEST_NO_SKIPS=1 .venv/bin/pytest -m real_model "$@"
