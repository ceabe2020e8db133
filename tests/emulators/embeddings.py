"""OpenAI's /v1/embeddings. Texts that share words, or synonyms, get vectors that are near each other."""

import asyncio
import base64
import hashlib
import re
import struct

from aiohttp import web

from tests.emulators.base import Server


class EmbeddingServer(Server):
    key = "sk-embedding-0123456789abcdef"

    def __init__(self, synonyms=None, dimensions=256):
        self.synonyms = dict(synonyms or {})
        """A word, in lower case, and the word that it counts as."""
        self.dimensions = dimensions
        self.requests = []
        """The body of each one, refused or not."""
        self.texts = []
        """Each that was embedded."""
        self.status = 200
        """Any other is the answer to every request."""
        self.longest = None
        """A text of more characters is refused."""
        self.answering = asyncio.Event()
        """Clear it, and requests wait."""
        self.answering.set()

    @property
    def settings(self):
        """The fields of EmbeddingSettings that point here."""
        return {
            "embedding_model": "openai/words",
            "embedding_base_url": f"{self.url}/v1",
            "embedding_api_key": self.key,
        }

    @property
    def env(self):
        return {f"HARTLINE_{name.upper()}": value for name, value in self.settings.items()}

    def routes(self):
        return [web.post("/v1/embeddings", self._embeddings)]

    def vector(self, model, text):
        """Not of unit length. Each model has a space of its own."""
        vector = [0.0] * self.dimensions
        for word in re.findall(r"\w+", text.lower()):
            digest = hashlib.sha256(f"{model} {self.synonyms.get(word, word)}".encode()).digest()
            for number in struct.unpack("<4I", digest[:16]):
                vector[(number >> 1) % self.dimensions] += 1 if number & 1 else -1
        return vector

    async def _embeddings(self, request):
        self.requests.append(body := await request.json())
        await self.answering.wait()
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            return _error(401, "Incorrect API key provided.")
        if self.status != 200:
            return _error(self.status, "The server had an error while processing your request.")
        if not 0 < len(texts) <= 2048 or not all(texts):
            return _error(400, "'$.input' is invalid.")
        if self.longest and max(map(len, texts)) > self.longest:
            return _error(400, "This model's maximum context length is exceeded.")
        self.texts += texts
        vectors = [self.vector(body["model"], text) for text in texts]
        if body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(struct.pack(f"<{len(each)}f", *each)).decode() for each in vectors]
        data = [{"object": "embedding", "index": at, "embedding": each} for at, each in enumerate(vectors)]
        tokens = sum(len(text.split()) for text in texts)
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return web.json_response({"object": "list", "data": data, "model": body["model"], "usage": usage})


def _error(status, message):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return web.json_response({"error": error}, status=status, headers={"retry-after-ms": "1"})
