"""check, host, claims and bench."""

from typing import Annotated

import typer

from clprobe import defaults
from clprobe.cli.common import Device, Drivers, Expect, Json, Overwrite, Save, Timeout, measure
from clprobe.investigation import Investigation
from clprobe.views import benchmark, facts, startup
from clprobe.views import claims as claims_view


def check(
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """At which step does each driver fail, and why?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    measure(probe, probe.check, as_json, startup.narrow_matrices)


def host(
    seconds: Annotated[
        float, typer.Option(help="Time watched after the context is created.")
    ] = defaults.HOST_SECONDS,
    operations: Annotated[str, typer.Option(help="Any of copy,read,write.")] = "copy",
    delay: Annotated[float, typer.Option(help="Seconds to wait first, hands off the mouse.")] = 0,
    poll: Annotated[bool, typer.Option(help="Read clocks and power levels meanwhile.")] = True,
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """Does creating a context slow the host's memory?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    measure(
        probe,
        lambda: probe.host(seconds, operations=operations, delay=delay, poll=poll),
        as_json,
        lambda _: [],
    )


def claims(
    expect: Expect = None,
    fill_memory: Annotated[
        bool, typer.Option("--fill-memory", help="Measure usable memory. It can freeze a desktop.")
    ] = False,
    fill_limit_gib: Annotated[float | None, typer.Option(help="Fill no more than this.")] = None,
    properties: Annotated[bool, typer.Option("--properties", help="List every property.")] = False,
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """Are the reported compute units and memory true?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    tables = [facts.properties_table] * properties + [claims_view.witness_table]
    measure(
        probe,
        lambda: probe.claims(
            expect=",".join(expect or []), fill_memory=fill_memory, fill_limit_gib=fill_limit_gib
        ),
        as_json,
        lambda record: [table(record) for table in tables],
    )


def bench(
    extended: Annotated[
        bool,
        typer.Option("--extended", help="Add the size sweep, the soak and the cost of waiting."),
    ] = False,
    driver: Drivers = None,
    device: Device = None,
    timeout: Timeout = defaults.TIMEOUT,
    as_json: Json = False,
    save: Save = None,
    overwrite: Overwrite = False,
) -> None:
    """Is the device as fast as it should be?"""
    probe = Investigation(
        driver=driver, device=device, timeout=timeout, save=save, overwrite=overwrite
    )
    measure(
        probe,
        lambda: probe.bench(extended=extended),
        as_json,
        lambda record: [benchmark.results_table(record)],
    )
