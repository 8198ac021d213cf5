"""Comparisons of simulated listings that hold more than one driver."""

from clprobe import compare
from clprobe.record import Device, Driver
from tests.support import finding, ids, synthetic

CPU = {"platform": "PoCL", "name": "cpu", "type": "CPU"}
OTHER_GPU = {"platform": "Clover", "driver_version": "17", "name": "Pitcairn", "type": "GPU"}


def amd(version, units):
    card = {"platform": "AMD", "name": "Fiji", "type": "GPU"}
    return card | {"driver_version": version, "compute_units": units}


def listing(*devices):
    listed = [Device(id=f"p{at}/0", driver=f"p{at}", **each) for at, each in enumerate(devices)]
    drivers = [Driver(id=d.driver, platform=d.platform, device_count=1) for d in listed]
    return synthetic("pasted", devices=listed, drivers=drivers)


def test_a_regression_names_the_driver_that_changed():
    record = compare([listing(OTHER_GPU, amd("1.0", 64)), listing(OTHER_GPU, amd("2.0", 14))])
    found = finding(record, "regression")
    assert found.summary.startswith("AMD 2.0")
    assert found.advice.startswith("Use AMD 1.0")


def test_a_gpu_that_vanishes_beside_the_same_cpu_is_a_warning():
    record = compare([listing(amd("1.0", 64), CPU), listing(CPU)])
    assert ids(record) == ids(record, "warning") == ["device-gone"]


def test_a_gpu_that_appears_or_may_be_another_machines_is_not():
    assert ids(compare([listing(CPU), listing(amd("1.0", 64), CPU)])) == []
    assert ids(compare([listing(amd("1.0", 64)), listing(OTHER_GPU)])) == []
