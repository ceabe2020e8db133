"""Noticing that a stream has fallen into saying one thing for ever."""

WORDS = 12_000
"""How many characters of exact repetition are too many."""
DATA = 50_000
"""The same for figures and for a tool's arguments, where repetition is often meant."""
AT_THE_LIMIT = 2_000
"""The same for words that ran into the output limit."""
_LEAST_REPEATS = 6
_PROBE = 200


def is_looping(text: str, most: int) -> bool:
    if len(text) < most:
        return False
    probe = text[-_PROBE:]
    span = most if any(map(str.isalpha, probe)) else DATA
    if len(text) < span:
        return False
    tail = text[-span:]
    # A stretch with a period of p occurs again in itself after p characters.
    period = tail.find(tail[: span // 2], 1)
    return 0 < period <= span // _LEAST_REPEATS and tail[period:] == tail[:-period]
