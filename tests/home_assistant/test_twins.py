"""Which address a beacon id is taken from. That part of the integration needs no Home Assistant."""

import runpy

import pytest

from tests.support.home_assistant import ROOT

Senders = runpy.run_path(str(ROOT / "custom_components/radiofix/twins.py"))["Senders"]


@pytest.mark.parametrize(
    ("heard", "followed", "twins"),
    [
        ("a a ab b b b b b", "aaa---bb", ""),  # a phone changes its address
        ("a ab ab ab ab ab b b b b b", "aaaaaa-----", "ab"),  # the tag leaves, and its twin stays
        ("a b - a b - a b", "a--a--a-", "ab"),
        ("a - - - - b - - - - a - - - - b", "a----b----a-----", "ab"),  # both are slow
        ("a - - - - - b b", "a-----bb", ""),  # a new battery
    ],
)
def test_each_second(heard, followed, twins):
    senders = Senders()
    own = [senders.follow([*one.strip("-")], t) for t, one in enumerate(heard.split())]
    assert ("".join(one or "-" for one in own), "".join(senders.twins)) == (followed, twins)


def test_a_stream_of_rivals_never_displaces_the_tag():
    senders = Senders()
    assert {senders.follow(["tag", str(t)], t) for t in range(100)} == {"tag"}
    assert len(senders.twins) < 20
