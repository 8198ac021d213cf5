"""A comparison as tables and plots."""

from collections.abc import Callable, Iterator
from itertools import cycle, pairwise
from statistics import median

from clprobe.analysis import speed
from clprobe.analysis.lineup import Stage, main_device, stages, tracks
from clprobe.analysis.timeline import histories
from clprobe.record import Device, Record
from clprobe.units import figure
from clprobe.views import host, plots, safe
from clprobe.views.display import Page, Table, remark
from clprobe.views.plots import Plot
from clprobe.views.startup import step_cell

_MOST_CURVES = 6
_MOST_BARS = 40
# These move from run to run, or repeat what the extension list says.
_UNINFORMATIVE = ("FREE_MEMORY", "TIMER_OFFSET", "EXTENSIONS")


def _numbered(lineup: list[Stage]) -> list[str]:
    """Column heads; the versions table says which is which."""
    return [f"#{number}" for number in range(1, len(lineup) + 1)]


def versions_table(record: Record) -> Table:
    columns = ["", "driver", "device", "inputs", "machines", "kernel", "source"]
    table = Table("Versions, oldest first", columns, empty="This record is not a comparison.")
    lineup = stages(record)
    for head, stage in zip(_numbered(lineup), lineup, strict=True):
        ids = sorted({member.machine.id or "unknown" for member in stage.members.values()})
        device, typical = main_device(stage.record), stage.record
        where = [", ".join(ids) if len(ids) < 4 else f"{len(ids)} machines", typical.machine.kernel]
        table.rows.append(
            [
                head,
                stage.name,
                device and device.name,
                len(stage.members),
                *where,
                typical.source.kind,
            ]
        )
    return table


def timeline_table(record: Record) -> Table:
    lineup = stages(record)
    table = Table(
        "Findings by version",
        ["finding", *_numbered(lineup)],
        empty="No version has a fault or a warning.",
    )
    words = {True: "fault", False: "ok", None: "not tested"}
    for history in histories(lineup, tracks(lineup)):
        table.rows.append([history.finding.id, *(words[state] for state in history.states)])
    warned = [{f.id for f in stage.record.findings if f.severity == "warning"} for stage in lineup]
    for name in sorted(set().union(*warned)):
        table.rows.append([name, *("warning" if name in found else "" for found in warned)])
    return table


def steps_table(record: Record) -> Table:
    lineup = stages(record)
    table = Table(
        "Start-up steps", ["step", *_numbered(lineup)], empty="No input ran the start-up steps."
    )
    columns = []
    for stage in lineup:
        device = main_device(stage.record)
        owners = (None, device and device.id)
        steps = [
            s
            for s in stage.record.steps
            if s.experiment in ("list", "check", "clinfo") and s.device in owners
        ]
        columns.append(
            {s.name: s for s in steps if not device or s.driver in (None, device.driver)}
        )
    for name in dict.fromkeys(name for column in columns for name in column):
        table.rows.append(
            [
                name,
                *(step_cell(column.get(name), times=True).replace("\n", " ") for column in columns),
            ]
        )
    return table


def _facts(record: Record, device: Device) -> dict[str, object]:
    driver = record.driver(device.driver)
    headline = {
        "CL_DEVICE_MAX_COMPUTE_UNITS": device.compute_units,
        "CL_DEVICE_GLOBAL_MEM_SIZE": device.global_mem_bytes,
    }
    known = {name: value for name, value in headline.items() if value is not None}
    return {**known, **(driver.properties if driver else {}), **device.properties}


def _property_changes(
    before: dict[str, object], after: dict[str, object]
) -> Iterator[list[object]]:
    """Only what both state: a paste that was cut short has not lost a property."""
    for name in ("CL_DEVICE_EXTENSIONS", "CL_PLATFORM_EXTENSIONS"):
        if name in before and name in after:
            old, new = set(str(before[name]).split()), set(str(after[name]).split())
            if old != new:
                lost, gained = " ".join(sorted(old - new)), " ".join(sorted(new - old))
                yield [name, lost and f"lost: {lost}", gained and f"gained: {gained}"]
    for name, value in before.items():
        if after.get(name, value) != value and not any(word in name for word in _UNINFORMATIVE):
            yield [name, safe.line(value, 160), safe.line(after[name], 160)]


def properties_table(record: Record) -> Table:
    lineup = stages(record)
    table = Table(
        "Changed properties",
        ["change", "property", "before", "after"],
        empty="No property that two versions both state has changed.",
    )
    devices = tracks(lineup)
    for track in devices:
        for first, second in pairwise(track):
            before, after = (_facts(lineup[at].record, track[at]) for at in (first, second))
            where = f"#{first + 1} → #{second + 1}" + f" {track[second].name}" * (len(devices) > 1)
            table.rows += [[where, *row] for row in _property_changes(before, after)]
        if len(track) < len(lineup):
            present = ", ".join(f"#{position + 1}" for position in track)
            table.rows.append(
                [f"only in {present}", "the device itself", next(iter(track.values())).title, ""]
            )
    return table


def _differences(record: Record) -> list[tuple[str, speed.Difference]]:
    lineup = stages(record)
    heads = {id(stage): head for stage, head in zip(lineup, _numbered(lineup), strict=True)}
    return [
        (f"{heads[id(each.earlier)]} → {heads[id(each.later)]}", each)
        for each in speed.differences(lineup, tracks(lineup))
    ]


def measurements_table(record: Record) -> Table:
    columns = [
        "measurement",
        "change",
        "before",
        "after",
        "speed",
        f"{speed.CONFIDENCE:.0%} interval",
        "processes",
        "verdict",
    ]
    table = Table("Measurements", columns, empty="No measurement appears in two versions.")
    for change, each in _differences(record):
        unit = next((m.unit for m in each.later.record.measurements if m.name == each.name), "")
        table.rows.append(
            [
                f"{each.name} ({unit})",
                change,
                *(figure(median(values)) for values in (each.before, each.after)),
                f"{each.ratio:.2f}x",
                f"{each.low:.2f} to {each.high:.2f}",
                f"{len(each.before)}, {len(each.after)}",
                each.verdict + " (busy machine)" * each.disturbed,
            ]
        )
    return table


def measurements_plot(record: Record) -> Plot | Page:
    from matplotlib.ticker import FuncFormatter, NullLocator

    if not (found := _differences(record)[:_MOST_BARS]):
        return remark("No measurement appears in two versions.")
    title = f"Speed of each version over the one before, with {speed.CONFIDENCE:.0%} intervals"
    [axes] = plots.panels(title, [0.9 + 0.22 * len(found)])
    looks = {
        "slower": (plots.RED, "<"),
        "faster": (plots.GREEN, ">"),
        "same": (plots.BLUE, "s"),
        "inconclusive": (plots.GREY, "o"),
    }
    for verdict, (colour, marker) in looks.items():
        if rows := {row: each for row, (_, each) in enumerate(found) if each.verdict == verdict}:
            axes.hlines(
                list(rows), [e.low for e in rows.values()], [e.high for e in rows.values()], colour
            )
            axes.plot(
                [e.ratio for e in rows.values()], list(rows), marker, color=colour, label=verdict
            )
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(axes.get_xlim()[0], 0.48), max(axes.get_xlim()[1], 2.1))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(
        range(len(found)), [f"{each.name}  {change}" for change, each in found], size=8.5
    )
    axes.invert_yaxis()
    axes.set_xlabel("speed ratio (right is faster)")
    plots.legend(axes, 4)
    return Plot.of(axes, f"Interval plot. {title}.")


def host_plot(record: Record) -> Plot | Page:
    curves = [
        (f"#{number} {stage.name}", series)
        for number, stage in enumerate(stages(record), 1)
        if (series := stage.record.measurement("host-copy")) and series.samples
    ]
    timed = [(name, series) for name, series in curves if series.samples[0].time is not None]
    if not (shown := (timed or curves)[:_MOST_CURVES]):
        return remark("No input holds host bandwidth samples.")
    title = "Host copy rate around a context's life, by version"
    [axes] = plots.panels(title, [3])
    for (name, series), dashes in zip(shown, cycle(["-", "--", "-."])):
        host.draw_rates(axes, series, plots.label(name, 45), linestyle=dashes)
    host.scale_rates(axes)
    first = next(
        s.record for s in stages(record) if s.record.measurement("host-copy") is shown[0][1]
    )
    host.mark_events(first, shown[0][1], [axes])
    axes.set(xlabel="time (s)" if timed else "sample number", ylabel="bandwidth (GB/s)")
    plots.legend(axes, 2)
    return Plot.of(axes, f"Line plot. {title}.")


_TABLES: list[Callable[[Record], Table]] = [
    versions_table,
    properties_table,
    steps_table,
    measurements_table,
    timeline_table,
]


def tables(record: Record) -> list[Table]:
    return [table(record) for table in _TABLES]


def sections(record: Record) -> list[Table | Plot | Page]:
    """Everything there is to show, in reading order."""
    return [*tables(record), measurements_plot(record), host_plot(record)]
