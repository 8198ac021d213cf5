"""What differs between a comparison's inputs."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from clprobe.analysis import speed
from clprobe.analysis.lineup import Stage, faults, main_device, member_name, stages, tracks
from clprobe.analysis.timeline import History, histories
from clprobe.record import Finding, Record
from clprobe.units import count, figure

_MOST_LISTED = 12


def findings(record: Record) -> Iterator[Finding]:
    lineup = stages(record)
    devices = tracks(lineup)
    for history in histories(lineup, devices):
        yield from _fault_changes(lineup, history)
    changed = defaultdict(list)
    for difference in speed.differences(lineup, devices):
        if difference.verdict in ("slower", "faster"):
            changed[
                difference.earlier.name,
                difference.later.name,
                difference.device.id,
                difference.verdict,
            ].append(difference)
    yield from map(_speed_change, changed.values())
    for stage in lineup:
        yield from _outliers(stage)
    yield from _machines_differ(record)


def _change(
    worse: bool, summary: str, evidence: list[str], earlier: Stage, later: Stage
) -> Finding:
    ids = {earlier.record.machine.id, later.record.machine.id}
    return Finding(
        id="regression" if worse else "improvement",
        severity="fault" if worse else "note",
        summary=summary,
        evidence=evidence,
        cause="The machines differ too, so it need not be the driver."
        if len(ids - {None}) > 1
        else None,
        advice=f"Go back to {earlier.name}, and send this report to the driver's maintainers."
        if worse
        else None,
    )


def _fault_changes(lineup: list[Stage], history: History) -> Iterator[Finding]:
    name = history.finding.id
    for first, second in history.turns():
        earlier, later = lineup[first], lineup[second]
        came = second in history.findings
        fault = history.findings[second if came else first]
        sick, well = (later, earlier) if came else (earlier, later)
        summary = f"{later.name} {'brings' if came else 'fixes'} {name}."
        yield _change(
            came,
            summary,
            [f"{sick.name}: {fault.summary}", f"{well.name} does not have it."],
            earlier,
            later,
        )
    if None in history.states and False not in history.states:
        silent = [
            stage.name for stage, state in zip(lineup, history.states, strict=True) if state is None
        ]
        yield Finding(
            id="inconclusive",
            severity="note",
            summary=f"Whether {name} came or went cannot be told.",
            evidence=[
                f"{lineup[min(history.findings)].name}: {history.finding.summary}",
                f"It was not tested for, or the device is absent, in: {'; '.join(silent[:_MOST_LISTED])}.",
            ],
            advice="Record the same notebook with each version.",
        )


def _speed_change(differences: list[speed.Difference]) -> Finding:
    first = differences[0]
    summary = (
        f"{first.later.name} is {first.verdict} than {first.earlier.name} on {first.device.name}:"
        f" {', '.join(each.name for each in differences)}."
    )
    evidence = [
        f"{each.name}: {each.ratio:.2f}x the speed ({speed.CONFIDENCE:.0%} interval {each.low:.2f} to"
        f" {each.high:.2f}), from {len(each.before)} and {len(each.after)} processes."
        for each in differences
    ]
    return _change(first.verdict == "slower", summary, evidence, first.earlier, first.later)


def _outliers(stage: Stage) -> Iterator[Finding]:
    if len(stage.members) < 2:
        return
    remarks: dict[int, list[str]] = defaultdict(list)
    worse = False
    for position, member in stage.members.items():
        extra, lacking = (
            faults(member) - faults(stage.record),
            faults(stage.record) - faults(member),
        )
        remarks[position] += [f"has {name}" for name in sorted(extra)]
        remarks[position] += [f"lacks {name}" for name in sorted(lacking)]
        worse = worse or bool(extra)
    if device := main_device(stage.record):
        for outlier in speed.outliers(stage, device):
            remarks[outlier.position].append(
                f"{outlier.name} {figure(outlier.value)} against {figure(outlier.usual)}"
            )
            worse = worse or outlier.is_slower
    named = [
        f"{member_name(stage.members[at], at)}: {'; '.join(said)}."
        for at, said in remarks.items()
        if said
    ]
    if named:
        yield Finding(
            id="outlier",
            severity="warning" if worse else "note",
            summary=f"{len(named)} of the {len(stage.members)} inputs with {stage.name} stand apart from the rest.",
            evidence=named,
            advice="Run `clprobe run` on those machines.",
        )


def _machines_differ(record: Record) -> Iterator[Finding]:
    machines = [item.machine for item in record.inputs]
    if len(ids := {machine.id for machine in machines} - {None}) > 1:
        facts = {
            name: {getattr(machine, name) for machine in machines} - {None}
            for name in ("cpu", "os", "kernel")
        }
        yield Finding(
            id="machines-differ",
            severity="note",
            summary=f"The inputs come from {len(ids)} different machines, so a difference need not be the driver's.",
            evidence=[
                f"{name}: {'; '.join(sorted(values)[:_MOST_LISTED])}"
                for name, values in facts.items()
                if len(values) > 1
            ],
        )


def answers(record: Record) -> Iterator[str]:
    lineup = stages(record)
    devices = tracks(lineup)
    names = [
        stage.name + f" ({len(stage.members)} inputs)" * (len(stage.members) > 1)
        for stage in lineup
    ]
    yield f"Compared, oldest first: {'; '.join(names[:_MOST_LISTED])}{'; …' * (len(names) > _MOST_LISTED)}."
    kinds = Counter(item.source.kind for item in record.inputs)
    if kinds["transcribed"]:
        yield f"{count(kinds['transcribed'], 'input')} transcribed from public reports, not measured by clprobe."
    if kinds["pasted"]:
        yield "Pasted text does not say which machine it is from; the machines may differ."
    if len(lineup) > 1 and devices and all(len(track) == 1 for track in devices):
        yield "No device appears in two of them, so no device could be compared."
    for history in histories(lineup, devices):
        bad = min(history.findings)
        fixed = next(
            (second for _, second in history.turns() if second not in history.findings), None
        )
        earliest = " (no earlier version shown to be good)" * (False not in history.states[:bad])
        ending = "not shown to be fixed" if fixed is None else f"first fixed {lineup[fixed].name}"
        yield f"{history.finding.id}: first bad {lineup[bad].name}{earliest}; {ending}."
    if verdicts := Counter(each.verdict for each in speed.differences(lineup, devices)):
        yield f"Measurements: {', '.join(f'{number} {name}' for name, number in verdicts.most_common())}."
    yield from (f"Incomplete: {reason}." for reason in record.source.missing)
