from core.agent import history
from core.attachments.listing import Prepared, listing
from core.attachments.scripts.report import Excerpt
from storage.records import Entry


def test_a_stopped_request_is_closed_before_the_next_message():
    stopped, following = ({"role": "user", "content": text} for text in ("delete it all", "thanks"))
    messages = history.fit([Entry(1, 0, stopped), Entry(2, 0, following)], budget=1000)
    assert messages == [stopped, history.STOPPED, following]


def test_excerpts_of_files_give_way_oldest_first_and_their_paths_stay():
    files = [Prepared(f"/{name}.txt", 3000, excerpts=[Excerpt("Its text", name * 3000)]) for name in "ab"]
    entries = [Entry(1, 0, {"role": "user", "content": "Read it" + listing([file], [], 5000)}) for file in files]
    first, second = history.fit(entries, budget=1500)
    assert first["content"] == "Read it\n\nAttached files:\n- /a.txt (2.93 KB)"
    assert second == entries[1].message
