import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web

from core.knowledge.search import hosted_model, local_model
from core.knowledge.search.embedding import Embedders, NoEmbeddings
from core.knowledge.search.settings import EmbeddingSettings
from core.policy import secrets
from core.policy.errands import Errand
from core.settings import AgentSettings
from storage.database import open_database
from storage.spending import Payer
from tests.core.knowledge.search.bank import Bank
from tests.emulators.base import Server
from tests.needs import missing


@pytest.fixture
def hosted(server, tmp_path):
    return Bank(None, tmp_path, server.settings)


@pytest.fixture
def real_model():
    if not (folder := os.environ.get("HARTLINE_TEST_EMBEDDING_MODEL")):
        missing("the embedding model: set HARTLINE_TEST_EMBEDDING_MODEL to its folder")
    return Path(folder)


def local(cache, model):
    return Embedders(cache, lambda: EmbeddingSettings(embedding_model=model))


async def test_a_hosted_model_is_paid_for_and_sees_prefixes_but_no_secret(hosted, server):
    secrets.hide(["xoxb-1234-a-secret-token"])
    hosted.settings |= {"embedding_query_prefix": "query:", "embedding_model": "openai/text-embedding-3-small"}
    vectors = await hosted.embedders.embed(["use xoxb-1234-a-secret-token", ""], hosted.paying)
    await hosted.embedders.embed(["car"], hosted.paying, is_query=True)
    assert "xoxb-1234" not in server.texts[0]
    assert server.texts[-1] == "query: car"
    assert vectors[0] @ vectors[0] == pytest.approx(1)
    assert (hosted.bills[-1].amount.tokens, hosted.bills[-1].amount.cost) == (2, pytest.approx(2 * 0.02e-6))


async def test_a_budget_that_is_used_up_stops_only_its_payer(hosted, server, tmp_path):
    settings = AgentSettings(budgets={"installation": {"tokens_a_day": 100}})
    async with open_database(None, tmp_path) as database:
        errand = Errand(database, SimpleNamespace(settings=lambda: settings), Payer(0, "terminal:local", "", None))
        await hosted.embedders.embed(["word " * 500], errand.paying)
        with pytest.raises(NoEmbeddings, match="is used up"):
            await hosted.embedders.embed(["more"], errand.paying)
    assert len(await hosted.embedders.embed(["more"], hosted.paying)) == 1
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("status", "words"),
    [(401, "refused my key"), (404, "not found"), (400, "refused my request"), (429, "limiting"), (503, "reached")],
)
async def test_a_failure_is_explained_and_remembered_for_a_while(hosted, server, status, words):
    server.status = status
    for _ in range(2):
        server.requests.clear()
        with pytest.raises(NoEmbeddings, match=words):
            await hosted.embedders.embed(["car"], hosted.paying, is_query=True)
    assert not server.requests
    server.status, hosted.now = 200, 31
    assert len(await hosted.embedders.embed(["car"], hosted.paying)) == 1


async def test_a_query_does_not_wait_long_for_a_silent_server(hosted, server, monkeypatch):
    monkeypatch.setattr(hosted_model, "QUERY_SECONDS", 0.05)
    server.answering.clear()
    with pytest.raises(NoEmbeddings, match="took too long"):
        await hosted.embedders.embed(["car"], hosted.paying, is_query=True)


async def test_a_name_that_litellm_does_not_know_is_explained(tmp_path, hosted):
    with pytest.raises(NoEmbeddings, match="check HARTLINE_EMBEDDING_MODEL"):
        await local(tmp_path, "nonsense").embed(["car"], hosted.paying)


async def test_a_text_that_is_too_long_for_the_server_is_cut_and_holds_up_no_other(hosted, server):
    server.longest = 500
    assert len(await hosted.embedders.embed(["car", "word " * 300, "lunch"], hosted.paying)) == 3
    assert [len(text) for text in server.texts] == [3, 374, 5]


async def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(NoEmbeddings, match=r"`embeddings` extra.*make install"):
        await local(tmp_path, "local").embed(["car"], None)


async def test_a_folder_that_holds_no_usable_model_is_explained(tmp_path):
    with pytest.raises(NoEmbeddings, match=r"must have tokenizer\.json"):
        await local(tmp_path, f"local:{tmp_path}").embed(["car"], None)
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(NoEmbeddings, match="could not be run"):
        await local(tmp_path, f"local:{tmp_path}").embed(["car"], None)


async def test_the_real_model_knows_meaning_whatever_else_is_in_the_batch(real_model, tmp_path):
    embedders = local(tmp_path, f"local:{real_model}")
    texts = ["Invoices are due monthly. " * 400, "My automobile will not start", "Lunch is at noon", "\0\ud83d"]
    vectors = await embedders.embed(texts, None)
    query, alone = await embedders.embed(["car trouble", texts[1]], None, is_query=True)
    assert (vectors @ query).argmax() == 1
    assert alone @ vectors[1] == pytest.approx(1, abs=1e-4)


class Hub(Server):
    """As much of Hugging Face as a download needs."""

    def __init__(self, folder):
        self.files = {name: folder / name for name in ("onnx/model.onnx", "tokenizer.json")}
        self.asked, self.broken = [], None

    def routes(self):
        return [web.get("/{path:.*}", self._answer)]

    async def _answer(self, request):
        self.asked.append(request.path)
        revision = local_model.DEFAULT_REVISION
        if "/tree/" in request.path:
            sizes = {name: path.stat().st_size for name, path in self.files.items()}
            return web.json_response(
                [{"type": "file", "path": k, "size": v, "oid": "0" * 40} for k, v in sizes.items()]
            )
        if request.path.startswith("/api/"):
            return web.json_response({"id": "a/b", "sha": revision, "siblings": [{"rfilename": k} for k in self.files]})
        if (name := request.path.partition(f"{revision}/")[2]) == self.broken:
            return web.Response(status=403)
        return web.FileResponse(self.files[name], headers={"X-Repo-Commit": revision})


async def test_a_failed_download_is_taken_up_again_and_then_the_hub_is_left_alone(real_model, tmp_path, monkeypatch):
    async with Hub(real_model) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.broken = "tokenizer.json"
        with pytest.raises(NoEmbeddings, match="could not be downloaded"):
            await local(tmp_path, "local").embed(["car"], None)
        hub.broken = None
        assert (await local(tmp_path, "local").embed(["car"], None)).shape == (1, 384)
        hub.asked.clear()
        await local(tmp_path, "local").embed(["car"], None)
        assert not hub.asked
