from core.agent import history
from storage.records import Entry


def test_a_stopped_request_is_closed_before_the_next_message():
    stopped, following = ({"role": "user", "content": text} for text in ("delete it all", "thanks"))
    messages = history.messages(None, [Entry(1, 1, 0, stopped), Entry(2, 2, 0, following)], run_id=2)
    assert messages == [stopped, history.STOPPED, following]
