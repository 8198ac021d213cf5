import os
import subprocess

import pytest

from clprobe.views.reproducer import COMPILE, reproducer
from tests.host.simulated import fall, host_record


def test_a_healthy_run_has_nothing_to_reproduce():
    assert reproducer(host_record()) is None


@pytest.mark.system
def test_it_compiles_as_told_and_fails_only_under_the_fault(driver, layer, tmp_path):
    record = host_record(fall(75))
    record.source.settings["host"] = {"seconds": 1}
    (tmp_path / "reproduce.c").write_text(program := reproducer(record))
    assert COMPILE in program
    subprocess.run(COMPILE.split(), cwd=tmp_path, check=True)
    for fault, status, word in [({}, 0, "passed"), ({"FAULT_COLLAPSE": "75:0"}, 1, "FAILED")]:
        environment = os.environ | layer | fault
        done = subprocess.run(
            [tmp_path / "reproduce", driver], env=environment, capture_output=True
        )
        assert done.returncode == status
        assert f"{word}: slowdown" in done.stdout.decode()
