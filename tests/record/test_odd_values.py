"""A record that someone edited is refused or shown, and never ends in a traceback."""

import json
import random
from pathlib import Path

import pytest

from clprobe import UsageError, compare, example, read_text
from clprobe.cli.reading import tables
from clprobe.record import store
from clprobe.views.verdict import verdict

FROZEN = json.loads((Path(__file__).parent / "frozen/format-1.json").read_text())
ORIGINALS = {
    "every field": FROZEN["inputs"][1],
    "case-a": store.to_data(example("case-a")),
    "case-b": store.to_data(example("case-b")),
}
ROUNDS = 150
ODD = [None, 0, -1, 1e-320, 1e308, -1e308, 10**400, "", "x", "\ud800", [], {}, [{}], True]


def places(value):
    items = enumerate(value) if isinstance(value, list) else value.items()
    for key, item in items:
        if key != "findings":
            yield value, key
            yield from places(item) if isinstance(item, list | dict) else ()


@pytest.mark.parametrize("name", ORIGINALS)
def test_odd_values(name):
    dice, text = random.Random(name), json.dumps(ORIGINALS[name])
    original, opened = read_text(text), 0
    for _ in range(ROUNDS):
        data = json.loads(text)
        parent, key = dice.choice(list(places(data)))
        parent[key] = dice.choice(ODD)
        try:
            record = read_text(json.dumps(data))
        except UsageError:
            continue
        opened += 1
        for shown in (record, compare([original, record]), compare([record, original, original])):
            assert verdict(shown).text and all(table.page().html for table in tables(shown))
    assert 0 < opened < ROUNDS
