import pytest

from clprobe.analysis.bandwidth import change, in_phase
from tests.support import cli, cli_record, ids


def test_a_healthy_driver_gives_every_series_and_no_fault(driver):
    record = cli_record("host", "--driver", driver, "--seconds=1", "--operations=read,write")
    assert ids(record, "fault") == []
    for name in ("host-copy", "host-read", "host-write", "cpu-loop", "host-copy-control"):
        phases = [sample.phase for sample in record.measurement(name).samples]
        assert list(dict.fromkeys(phases)) == ["before", "context", "released"]
    assert record.measurement("host-copy-bystander").samples
    buffer_bytes = record.measurement("host-copy").details["buffer_bytes"]
    assert buffer_bytes >= (record.machine.last_level_cache_bytes or 0)


def test_a_hundredfold_collapse_is_sized_and_does_not_lengthen_the_samples(driver, layer):
    fault = layer | {"FAULT_COLLAPSE": "100:0.5:sleep"}
    record = cli_record("host", "--driver", driver, "--seconds=3", "--no-poll", env=fault)
    assert ids(record, "fault") == ["host-bandwidth-collapse"]
    assert 30 < change(record).factor < 300  # scripts/bench_host.py holds it to 30%
    assert change(record).recovered
    assert len(in_phase(record.measurement("host-copy"), "context")) >= 5
    assert not [item for item in record.measurements if item.unit == "MHz"]


@pytest.mark.parametrize("option", ["--seconds=0", "--seconds=nan", "--operations=erase"])
def test_a_bad_value_is_one_line(option):
    done = cli("host", option)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert option[2:].split("=")[0] in done.stderr
