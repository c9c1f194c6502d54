"""An index of the first released format opens whole, and searches as it did. Never regenerate this fixture."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT

from cirec_cli import Index


def test_it_opens_whole_and_searches_the_same():
    folder = Path(shutil.copytree(ROOT / "tests/fixtures/format-1", "moved")).resolve()
    expected = json.loads((folder / "expected.json").read_text())
    with Index.open(folder / "index.sqlite") as index:
        assert all(finding.ok for finding in index.check())
        entries = [[e.path.relative_to(folder).as_posix(), list(e.labels), e.source, e.away] for e in index.images()]
        assert entries == expected["images"]
        assert [Path(error.path).name for error in index.skipped()] == ["broken.jpg"]
        assert [row.value for row in index.run(1).rows] == expected["run"]
        for method, hits in expected["searches"].items():
            found = index.search(folder / "query.png", 5, method=method)
            assert [hit.path.relative_to(folder).as_posix() for hit in found] == [path for path, _ in hits]
            assert [hit.distance for hit in found] == pytest.approx([distance for _, distance in hits], abs=0.01)
        assert index.classify(folder / "query.png")[0].label == expected["label"]
        assert [each.path.name for each in index.duplicates()] == expected["duplicates"]
        changes = index.sync()
        assert (changes.added, changes.updated, len(index)) == (0, 0, len(entries))
