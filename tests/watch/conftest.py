import tempfile
import uuid
from contextlib import suppress

import psutil
import pytest

from tests.support import processes_marked


@pytest.fixture(autouse=True)
def own_programs(tmp_path, monkeypatch):
    """A watch leaves files and running programs behind; both end with the test."""
    mark = uuid.uuid4().hex
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEST_MARK", mark)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield mark
    for process in processes_marked(mark):
        with suppress(psutil.NoSuchProcess):
            process.kill()
