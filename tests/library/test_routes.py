"""The stored shuffle routes are what the search finds."""

import json
import runpy

import pytest

from kernwright.library.transforms.routes import TABLE, routes, search, table_keys
from support import ROOT, swept

BLOCKS = list(runpy.run_path(str(ROOT / "tools" / "routes.py"))["large_blocks"]())


def test_the_table_holds_every_large_search():
    stored = {(group, key) for group, entries in json.loads(TABLE.read_text()).items() for key in entries}
    assert stored == set(map(table_keys, BLOCKS)), "run tools/routes.py"


@pytest.mark.parametrize("at", [at if at % 12 == 0 else swept(at) for at in range(len(BLOCKS))])
def test_a_stored_route_is_the_searched_one(at):
    assert routes(BLOCKS[at]) == search(BLOCKS[at]), "run tools/routes.py"
