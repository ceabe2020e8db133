"""An ONNX embedding model on this machine, from a folder or from a repository on Hugging Face."""

import asyncio
import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import structlog

from core.knowledge.search.errors import NoEmbeddings
from core.policy.purse import Paying

log = structlog.get_logger()

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_TOKENS = 256
"""What its makers let it read. Its ONNX repository does not say so."""
MOST_TOKENS = 512
WEIGHTS = ("onnx/model.onnx", "model.onnx")
FILES = ("tokenizer.json", "tokenizer_config.json", "sentence_bert_config.json", "1_Pooling/config.json")
BATCH = 8
QUERY_WAIT_SECONDS = 10
"""For the download, which goes on afterwards."""
MISSING_EXTRA = (
    "The local embedding model needs Hartline's `embeddings` extra."
    " Install it with `make install`, or as `.[embeddings]`."
)


class LocalModel:
    def __init__(self, source: str, cache: Path) -> None:
        self._source, self._cache = source, cache
        self._download: Future[Path] | None = None
        self._network: Network | None = None
        self._loading = asyncio.Lock()

    async def embed(self, texts: Sequence[str], paying: Paying, *, is_query: bool) -> Sequence[Sequence[float]]:
        network = self._network or await self._load(QUERY_WAIT_SECONDS if is_query else None)
        # Texts of a like length need little padding.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        rows: dict[int, Sequence[float]] = {}
        for start in range(0, len(order), BATCH):
            some = order[start : start + BATCH]
            rows.update(zip(some, await asyncio.to_thread(network.run, [texts[at] for at in some]), strict=True))
        return [rows[at] for at in range(len(texts))]

    async def _load(self, seconds: float | None) -> "Network":
        if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
            raise NoEmbeddings(MISSING_EXTRA)
        if self._download is None or (self._download.done() and self._download.exception()):
            self._download = Future()
            self._download.set_running_or_notify_cancel()
            # A daemon, so that the process can end during a download.
            threading.Thread(target=self._fetch, args=[self._download], daemon=True).start()
        try:
            folder = await asyncio.wait_for(asyncio.wrap_future(self._download), seconds)
        except TimeoutError:
            raise NoEmbeddings("The embedding model is still being downloaded.", is_lasting=False) from None
        async with self._loading:
            self._network = self._network or await asyncio.to_thread(Network, folder, self._source)
        return self._network

    def _fetch(self, download: Future[Path]) -> None:
        try:
            download.set_result(obtain(self._source, self._cache))
        except Exception as error:  # noqa: BLE001 - The thread's boundary.
            log.warning("The embedding model could not be downloaded", model=self._source, error=str(error)[:1000])
            advice = "Whoever runs Hartline should check the network and HARTLINE_EMBEDDING_MODEL, and the log."
            download.set_exception(
                NoEmbeddings(f"The embedding model {self._source} could not be downloaded. {advice}")
            )


def obtain(source: str, cache: Path) -> Path:
    """The model's folder. Once all of a repository is here, the hub is never asked again."""
    if source.startswith(("/", ".", "~")) or Path(source).is_dir():
        return Path(source).expanduser()
    folder = cache / "embeddings" / source.replace("/", "--")
    if not (is_whole := folder / "downloaded").exists():
        from huggingface_hub import constants, snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        constants.HF_HUB_DISABLE_TELEMETRY = True
        disable_progress_bars()
        log.info("Downloading the embedding model", model=source)
        wanted = [*FILES, *WEIGHTS, *(f"{name}_data" for name in WEIGHTS)]
        revision = DEFAULT_REVISION if source == DEFAULT else None
        hub = os.environ.get("HF_ENDPOINT") or None
        snapshot_download(source, revision=revision, local_dir=folder, allow_patterns=wanted, endpoint=hub)
        # Offline, the client returns whatever part it has.
        _weights(folder, source)
        is_whole.touch()
    return folder


def _weights(folder: Path, source: str) -> Path:
    found = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
    if not found or not (folder / "tokenizer.json").is_file():
        raise NoEmbeddings(f"The embedding model {source} must have tokenizer.json, and {' or '.join(WEIGHTS)}.")
    return found


class Network:
    """Everything here blocks. Both libraries raise plain Exception for a file that they cannot use."""

    def __init__(self, folder: Path, source: str) -> None:
        def setting(file: str, name: str) -> Any:
            return json.loads((folder / file).read_bytes()).get(name) if (folder / file).exists() else None

        weights, self._source = _weights(folder, source), source
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            # Idle threads would otherwise keep the cores busy that the rest of a search needs.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            longest = setting("sentence_bert_config.json", "max_seq_length") or (
                DEFAULT_TOKENS
                if DEFAULT.split("/")[1] in source
                else setting("tokenizer_config.json", "model_max_length")
            )
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._tokenizer.enable_truncation(int(min(longest or MOST_TOKENS, MOST_TOKENS)))
            self._tokenizer.no_padding()
            self._takes_first = bool(setting("1_Pooling/config.json", "pooling_mode_cls_token"))
        except Exception as error:
            raise self._broken(error) from error
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def run(self, texts: Sequence[str]) -> Any:
        import numpy as np

        try:
            encoded = [self._tokenizer.encode(text).ids for text in texts]
            ids, mask = np.zeros((2, len(texts), max(map(len, encoded))), np.int64)
            for at, each in enumerate(encoded):
                ids[at, : len(each)], mask[at, : len(each)] = each, 1
            known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            (states,) = self._session.run(
                [self._output], {one.name: known[one.name] for one in self._session.get_inputs()}
            )
        except Exception as error:
            raise self._broken(error) from error
        if states.ndim == 2:
            return states
        # A sum points the way that the mean does.
        return states[:, 0] if self._takes_first else (states * mask[..., None].astype(np.float32)).sum(axis=1)

    def _broken(self, error: Exception) -> NoEmbeddings:
        log.warning("The embedding model failed", model=self._source, error=str(error)[:1000])
        return NoEmbeddings(f"The embedding model {self._source} could not be run. The log has the reason.")
