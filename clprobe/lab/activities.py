"""For each notebook: the settings that its panel offers, what Run does and what is then shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import clprobe
from clprobe import defaults, expectations
from clprobe.errors import UsageError
from clprobe.investigation import Investigation
from clprobe.parameters import checked
from clprobe.reading import read, read_text
from clprobe.record import Record
from clprobe.views import benchmark, claims, facts, host, kernels, startup, watch

View = Callable[[Record], object]


@dataclass(frozen=True)
class Setting:
    """A checkbox if its default is a bool; else text, where blank is None if the default is."""

    name: str
    label: str
    default: bool | float | str | None = None
    hint: str = ""
    choices: Sequence[str] = ()
    kind: Literal["line", "paste", "records"] = "line"


@dataclass(frozen=True)
class Activity:
    # Takes the settings by name, after an Investigation if it measures.
    perform: Callable[..., Record]
    settings: Sequence[Setting]
    sections: Callable[[Record], Sequence[object]]
    verb: str = "Run"
    measures: bool = True
    remark: str = ""


def _views(*views: View) -> Callable[[Record], list[object]]:
    return lambda record: [view(record) for view in views]


def _triage(probe: Investigation, expect: str, **watching: Any) -> Record:
    # A slip in a later experiment's setting should not cost the earlier ones' time.
    expectations.parse(checked("expect", expect))
    watching = {name: checked(name, value) for name, value in watching.items()}
    probe.check()
    probe.host(**watching)
    probe.claims(expect=expect)
    return probe.bench()


def _watch(probe: Investigation, command: str | None, pid: int | None, **timing: Any) -> Record:
    return probe.watch(command if command or pid else "example:leak", pid=pid, **timing)


def _read(text: str | None, file: str | None, expect: str, device: str | None) -> Record:
    if text and not file:
        given = read_text(text)
    elif file and not text:
        given = read(file)
    else:
        raise UsageError("either paste clinfo's output into the box, or name a file")
    return Investigation(record=given, device=device).claims(expect=expect)


def _compare(files: list[str]) -> Record:
    if len(files) < 2:
        raise UsageError("pick two or more records, oldest first; Ctrl-click adds one")
    comparison: Record = clprobe.compare(files)
    return comparison


def _comparison_sections(record: Record) -> Sequence[object]:
    from clprobe.views.comparison import sections

    return sections(record)


_HOST = [
    Setting("seconds", "Seconds with a context", defaults.HOST_SECONDS),
    Setting("delay", "Seconds to wait first", 0),
    Setting("poll", "Read clocks meanwhile", True),
]
_EXPECT = Setting("expect", "Known to be true", "", "compute-units=36,memory=6GiB")
_BROWSER = "A browser on this machine can hide a collapse; a run over SSH has none."

ACTIVITIES = {
    "triage": Activity(
        _triage,
        [*_HOST, _EXPECT],
        _views(
            startup.matrix,
            host.bandwidth_plot,
            claims.witness_table,
            claims.staircase_plot,
            benchmark.results_table,
            startup.logs,
        ),
        remark=_BROWSER,
    ),
    "startup": Activity(
        Investigation.check, [], _views(startup.matrix, startup.trials_table, startup.logs)
    ),
    "host-bandwidth": Activity(
        Investigation.host,
        [*_HOST, Setting("operations", "Operations", "copy", "copy,read,write")],
        _views(host.bandwidth_plot, host.witnesses_plot),
        remark=_BROWSER,
    ),
    "device-claims": Activity(
        Investigation.claims,
        [
            _EXPECT,
            Setting("fill_memory", "Fill the memory (this can freeze a desktop)", False),
            Setting("fill_limit_gib", "Fill at most (GiB)"),
        ],
        _views(claims.witness_table, claims.staircase_plot, claims.fill_plot),
    ),
    "benchmark": Activity(
        Investigation.bench,
        [Setting("extended", "Also vary the buffer size and sustain the load", True)],
        _views(benchmark.results_table, benchmark.size_plot, benchmark.time_plot),
    ),
    "kernel-portability": Activity(
        Investigation.kernel,
        [
            Setting("files", "Files", "example:struct-of-buffers", "a.cl,b.cl"),
            Setting("include", "Include folders", ""),
            Setting("define", "Macros", "", "WIDTH=8,USE_DOUBLE"),
            Setting("std", "Standard", "1.2", choices=["1.0", "1.1", "1.2", "2.0", "3.0"]),
            Setting("build", "Also build on the drivers", True),
        ],
        _views(kernels.members_table, kernels.matrix, kernels.messages),
    ),
    "memory-watch": Activity(
        _watch,
        [
            Setting("command", "Command", hint="example:leak"),
            Setting("pid", "Or a running pid"),
            Setting("seconds", "Seconds to watch", hint="until it exits"),
            Setting("stall_seconds", "Seconds that are a stall", defaults.STALL_SECONDS),
            Setting("interval", "Seconds between samples", defaults.WATCH_INTERVAL),
        ],
        _views(watch.memory_plot, watch.load_plot, watch.process_table),
        remark="Stop ends only the watch; the program runs on.",
    ),
    "read-clinfo": Activity(
        _read,
        [
            Setting("text", "clinfo output", hint="Paste it here, in any format", kind="paste"),
            Setting("file", "Or a file", hint="clinfo.txt, or a saved record"),
            _EXPECT,
            Setting("device", "Of the device", hint="part of its name, if there are several"),
        ],
        _views(facts.devices_table, claims.witness_table, startup.logs, facts.properties_table),
        verb="Read",
        measures=False,
    ),
    "compare-drivers": Activity(
        _compare,
        [Setting("files", "Records", kind="records")],
        _comparison_sections,
        verb="Compare",
        measures=False,
    ),
}

# By experiment: what is redrawn while it measures.
GROWING: dict[str, list[View]] = {
    "check": [startup.matrix],
    "host": [host.bandwidth_plot],
    "claims": [claims.staircase_plot, claims.fill_plot],
    "bench": [benchmark.results_table, benchmark.size_plot, benchmark.time_plot],
    "kernel": [kernels.matrix],
    "watch": [watch.memory_plot],
}
