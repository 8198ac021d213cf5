"""Drivers installed side by side."""

import pytest

from clprobe import Investigation, UsageError, read
from clprobe.rules import answers
from tests.compare.made_up import differences
from tests.compare.twin import build_twin
from tests.support import external_driver, finding, ids


def test_a_slowed_driver_is_a_regression(driver, layer, one_cpu, tmp_path, monkeypatch):
    twin = build_twin(driver, tmp_path)
    for name, value in (layer | {"FAULT_SLOWDOWN": "12", "FAULT_DRIVER": twin.name}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(Investigation, "claims", lambda probe: None)  # slow, and beside the point
    result = Investigation(driver=[driver, twin], timeout=120).compare(rounds=1, host=False)
    assert result.source.complete and not any(item.has_fault for item in result.inputs)
    fp32 = next(each for each in differences(result) if each.name == "fp32")
    assert fp32.ratio < 0.5
    # One process on a busy machine is never enough.
    assert fp32.verdict == ("inconclusive" if fp32.was_busy else "slower")
    assert fp32.was_busy or "fp32" in finding(result, "regression").summary


@pytest.fixture
def experiments(monkeypatch):
    """The experiments that a comparison asks for, which are noted in place of being run."""
    asked = []
    for name in ("check", "claims", "host", "bench"):
        monkeypatch.setattr(
            Investigation, name, lambda probe, name=name: asked.append((name, probe.record))
        )
    return asked


def test_drivers_run_in_alternation_after_the_files(driver, experiments):
    result = Investigation(driver=[driver, driver]).compare(["example:case-b"], rounds=3)
    sides = {id(item): side for side, item in zip("xAB", result.inputs, strict=True)}
    assert [f"{name} {sides[id(record)]}" for name, record in experiments] == [
        *(f"{name} {side}" for side in "AB" for name in ("check", "claims", "host")),
        *(f"bench {side}" for side in "ABBAAB"),
    ]


def test_an_interrupted_comparison_is_kept_and_says_where_it_stopped(
    driver, experiments, monkeypatch, tmp_path
):
    path, on_disk = tmp_path / "comparison.json", []

    def interrupt(_):
        on_disk.append(read(path))  # all that a machine which froze now would leave
        raise KeyboardInterrupt

    monkeypatch.setattr(Investigation, "bench", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Investigation(driver=driver, save=path).compare(["example:case-b"])
    for record in (*on_disk, read(path)):
        assert record.inputs[1].devices and not record.source.complete
        assert "bench experiment of input 2" in finding(record, "incomplete").evidence[0]


def test_a_wrong_selector_is_refused_before_anything_is_measured(driver, experiments):
    with pytest.raises(UsageError, match="no device matches"):
        Investigation(driver=[driver, driver], device="no such device").compare()
    assert experiments == []


@pytest.mark.system
def test_three_real_versions_of_pocl_are_one_device(experiments):
    versions = ["5.0", "6.0", "7.1"]
    result = Investigation(driver=[external_driver(f"pocl-{v}") for v in versions]).compare()
    names = "; ".join(f"Portable Computing Language {version}" for version in versions)
    assert answers(result) == [f"Compared, oldest first: {names}."]
    assert ids(result) == []
