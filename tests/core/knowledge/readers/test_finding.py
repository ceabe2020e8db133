import os
from pathlib import Path

import pytest

from core.knowledge.finding import Item, Skipped, items
from tests.core.knowledge.readers import exports
from tests.core.knowledge.readers.conftest import write


def walk(folder, *paths):
    found = list(items(paths or [folder], include_private=False))

    def name(each):
        return str(Path(each.origin).relative_to(folder))

    return (
        [name(each) for each in found if isinstance(each, Item)],
        {name(each): each for each in found if isinstance(each, Skipped)},
    )


def digest(path, include_private=False):
    return next(items([path], include_private=include_private)).digest()


def test_a_folder_is_walked_in_order_and_each_file_comes_once(tmp_path):
    write(tmp_path, dict.fromkeys(["b.md", "a/z.PY", "a/README", "c.csv"], "Text"))

    assert walk(tmp_path, tmp_path, tmp_path / "a" / ".." / "b.md") == (["a/README", "a/z.PY", "b.md", "c.csv"], {})


def test_hidden_files_and_keys_are_passed_over_unless_named(tmp_path):
    names = [".env", ".git/config", "~$plan.docx", "node_modules/a.md", "__MACOSX/a.md", "env/pyvenv.cfg"]
    names += ["id_rsa", "tls.pem", "prod.env", "credentials.json", "secrets.yaml"]
    write(tmp_path, dict.fromkeys([*names, "secrets.md"], "Text"))
    write(tmp_path, {"robot.json": {"private_key": f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}"}})
    read, skipped = walk(tmp_path)

    assert read == ["secrets.md"]
    assert skipped.keys() == {"robot.json", *(name.partition("/")[0] for name in names)}
    assert not any(each.is_problem for each in skipped.values())
    assert walk(tmp_path, tmp_path / ".env")[0] == [".env"]


def test_what_is_passed_over_is_named_with_its_reason(tmp_path):
    folder = write(tmp_path / "docs", {"a.png": "x", "b.rtf": "{\\rtf1}", "empty.md": "", "huge.md": "x", ".env": "x"})
    os.truncate(folder / "huge.md", 21 << 20)
    (folder / "out.md").symlink_to(write(tmp_path, {"outside.md": "Text"}) / "outside.md")
    (folder / "in.md").symlink_to(".env")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.txt")
    read, skipped = walk(folder, folder, folder / "missing")

    assert not read
    assert {name: each.reason for name, each in skipped.items() if each.is_problem} == {
        "b.rtf": "its type (.rtf) is not supported. Save it as PDF, .docx, .xlsx or text",
        "huge.md": "it is larger than the limit of 20 MB for its type",
        "out.md": "it is a link out of the folder. Name it by itself to add it",
        "missing": "there is no such file or folder",
    }
    assert {"a.png", "empty.md", "in.md", "loop", "pipe.txt"} <= skipped.keys()


def test_an_unpacked_export_is_one_item_and_its_media_are_no_documents(tmp_path):
    write(tmp_path / "slack", exports.SLACK | {"__uploads/F1/salaries.csv": "a,b"})
    write(tmp_path / "slack/teams/sales", exports.SLACK)
    write(tmp_path / "chatgpt", exports.CHATGPT)
    write(tmp_path / "reddit", exports.REDDIT)
    write(tmp_path / "telegram", {"result.json": exports.GROUP, "files/a.txt": "Text", "mine.md": "Text"})
    write(tmp_path / "web", {"export_results.html": "<p>", "chats/chat_1/messages.html": "<p>"})
    read, skipped = walk(tmp_path)

    assert read == ["chatgpt", "reddit", "slack", "slack/teams/sales", "telegram", "telegram/mine.md"]
    assert {"slack/__uploads", "reddit/ip_logs.csv", "telegram/files", "chatgpt/user.json"} <= skipped.keys()
    assert skipped["web"].is_problem


def test_the_media_of_a_failed_telegram_export_are_no_documents_either(tmp_path):
    assert walk(write(tmp_path, {"result.json": "", "chats/chat_1/files/a.txt": "Text"}))[0] == ["."]


def test_names_alone_do_not_make_an_export(tmp_path):
    files = {"conversations.json": [], "result.json": {}, "posts.csv": "a,b", "users.json": [], "a/2024-03-09.json": []}

    assert walk(write(tmp_path, files))[0] == sorted(files)


def test_the_digest_follows_what_decides_the_chunks(tmp_path):
    before = digest(write(tmp_path, exports.SLACK))

    assert digest(write(tmp_path, exports.SLACK | {"__uploads/a.png": "x"})) == before
    assert digest(tmp_path, include_private=True) != before
    assert digest(write(tmp_path, {"général/2024-03-10.json": []})) != before


def test_a_name_that_is_not_utf8_can_be_stored(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9.txt"): "Text"})

    assert walk(tmp_path)[0] == ["caf\\xe9.txt"]


@pytest.mark.parametrize("pattern", ["*", "*/*", "**/*"])
@pytest.mark.parametrize(
    ("files", "main"),
    [
        (exports.SLACK | {"__uploads/F1/pay.csv": "a,b"}, []),
        (exports.CHATGPT, ["conversations.json"]),
        (exports.REDDIT, ["comments.csv", "comments_1.csv", "posts.csv"]),
        ({"result.json": exports.ACCOUNT, "lists/a.html": "<p>", "chats/chat_1/files/a.txt": "Text"}, ["result.json"]),
        ({"export_results.html": "<p>", "chats/chat_1/messages.html": "<p>"}, []),
    ],
)
def test_a_glob_over_an_export_reads_only_its_main_files(files, main, pattern, tmp_path):
    paths = sorted(write(tmp_path, files).glob(pattern))
    found = list(items(paths, include_private=False))
    read = [each.name for each in found if isinstance(each, Item)]

    assert read == ([] if pattern == "*/*" else main)
    assert sum(each.is_problem for each in found if isinstance(each, Skipped)) == len(paths) - len(read)


def test_a_private_table_is_read_if_it_is_asked_for_or_lies_by_itself(tmp_path):
    whole = write(tmp_path / "whole", exports.REDDIT)
    alone = write(tmp_path / "alone", {"messages.csv": exports.REDDIT["messages.csv"]})
    asked = items([whole / "messages.csv", whole / "ip_logs.csv"], include_private=True)

    assert [type(each) for each in asked] == [Item, Skipped]
    assert walk(alone, alone / "messages.csv")[0] == ["messages.csv"]
    assert f"Add the export's folder, {whole}" in walk(whole, whole / "messages.csv")[1]["messages.csv"].reason


def test_the_pages_of_a_telegram_account_exported_in_both_formats_are_no_documents(tmp_path):
    pages = dict.fromkeys(["export_results.html", "lists/contacts.html", "css/style.css", "js/script.js"], "Text")

    assert walk(write(tmp_path, pages | {"result.json": exports.ACCOUNT}))[0] == ["."]


def test_asking_for_private_parts_changes_only_the_digest_of_what_can_have_them(tmp_path):
    write(tmp_path, {"a.md": "Text", "a.csv": "a,b", "renamed": exports.ACCOUNT})

    assert [path.name for path in tmp_path.iterdir() if digest(path) != digest(path, True)] == ["renamed"]
