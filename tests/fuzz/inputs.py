"""Inputs that are nearly right, since those get furthest into a parser."""

import os
from copy import deepcopy

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("HARTLINE_TEST_EXAMPLES", "10"))
SEED = int(os.environ.get("HARTLINE_TEST_SEED", "0"))
ODD = [*"\0\n\r\t \"'\\é🙂٣²İß\u202e\u2028\ufeff", "9" * 30, "9" * 5000, "-1", "1e999", "nan"]

values = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**70, 1.5, float("inf"), float("nan"), "", "x", "\ud800", *ODD]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "type", "text"]), inner),
    max_leaves=3,
)


def fuzzed(**strategies):
    """The same examples at each run, until HARTLINE_TEST_SEED or HARTLINE_TEST_EXAMPLES changes."""
    options = settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        phases=[Phase.explicit, Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seed(SEED)(options(given(**strategies)(test)))


def soup(*words):
    return st.lists(st.sampled_from(words) | st.sampled_from(ODD), max_size=20).map("".join)


@st.composite
def edited(draw, *samples):
    """One of those texts, with a few stretches removed, doubled or replaced."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 2, 8, 40]))
        other = st.binary(max_size=4) if isinstance(text, bytes) else st.sampled_from([*ODD, *sorted(set(text))])
        text = text[:start] + draw(other | st.sampled_from([text[:0], text[start:end] * 2])) + text[end:]
    return text


@st.composite
def reshaped(draw, *samples):
    """One of those JSON values, with a field or two missing, or of another kind."""
    top = [deepcopy(draw(st.sampled_from(samples)))]
    for _ in range(draw(st.integers(1, 2))):
        parent, key = draw(st.sampled_from([*_places(top)][::-1]))
        if parent is top or draw(st.integers(0, 3)):
            parent[key] = draw(values)
        else:
            del parent[key]
    return top[0]


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
