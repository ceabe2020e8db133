"""What a list of hosts covers, and what the mask hides."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.egress.hosts import Hosts, Target
from sandbox.egress.relay import Mask


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("PyPI", "files.pythonhosted.org", "test.pypi.org"),
        ("Example.com.", "EXAMPLE.com:80", "example.com:22"),
        ("*.example.com", "a.b.example.com", "badexample.com"),
        ("bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("wiki:8080", "wiki:8080", "wiki"),
        ("[2001:db8::1]:22", "[2001:db8:0::1]:22", "[2001:db8::2]:22"),
        ("*", "anything.example", "anything.example:25"),
    ],
)
def test_an_entry_covers_what_it_names(entry, covered, not_covered):
    assert [Hosts([entry]).covers(Target.parse(each, 443)) for each in (covered, not_covered)] == [True, False]


@pytest.mark.parametrize(
    "entry", ["pipy", "https://a.example", "a.example/x", "a.example:0", "*.10.0.0.1", "a*.example"]
)
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match="Entry 2 should be a host"):
        Hosts(["npm", entry])


@pytest.mark.parametrize("authority", ["pypi:443", "a.example:443", "a.example:22", "[2001:db8::1]:80", "0x8.8.8.8:80"])
def test_allowing_a_refused_host_allows_that_host_and_no_other(authority):
    hosts = Hosts([(target := Target.parse(authority, 0)).entry])

    assert hosts.names(target)
    assert not hosts.covers(Target("pypi.org", 443))


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.lists(st.sampled_from([b"secret", b"sec", b"ret", b"s", b"ecre", b"t", b" "])))
def test_the_mask_finds_a_secret_however_the_stream_is_cut(pieces):
    mask = Mask(["secret"])

    assert b"".join([*map(mask.piece, pieces), mask.rest()]) == b"".join(pieces).replace(b"secret", b"******")
