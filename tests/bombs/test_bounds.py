"""The bounds that rest on a library's inner workings, at small sizes. `make test-bombs` has the real ones."""

import gzip
import tarfile

import pytest

from core.models import draft, transport
from core.models.errors import ModelFailed, TryAgain
from core.models.model import Model
from core.models.settings import NamedModel
from skills import archives
from skills.errors import SkillError
from tests.bombs import making
from tests.emulators.model import KEY


@pytest.mark.parametrize(("module", "limit"), [(transport, "REPLY_BYTES"), (draft, "MOST_CHARACTERS")])
async def test_a_models_reply_past_a_limit_is_ended_and_not_asked_for_again(model, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1000)
    model.script = lambda _: "word " * 1000
    scripted = Model("scripted", NamedModel(model="openai/scripted", base_url=f"{model.url}/v1", api_key=KEY))

    with pytest.raises(ModelFailed, match="the limit of") as failure:
        await scripted.reply(
            [{"role": "system", "content": "Talk."}, {"role": "user", "content": "Go on."}], [], lambda _: None
        )
    assert not isinstance(failure.value, TryAgain)


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_header_that_claims_a_gigabyte_is_refused_unread(tmp_path, kind):
    (path := tmp_path / "skill.tgz").write_bytes(gzip.compress(making.tar_header("a", kind)))

    with pytest.raises(SkillError, match="impossible size"):
        archives.unpack(path, tmp_path / "target")
