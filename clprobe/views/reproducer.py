"""A standalone C program for a start-up failure or a bandwidth collapse."""

from clprobe import health
from clprobe.record import Finding, Record
from clprobe.resources import DATA
from clprobe.views.display import Page, listing, remark
from clprobe.views.startup import STEPS

COMPILE = "cc -O2 reproduce.c -o reproduce -l:libOpenCL.so.1"
_START_UP = {
    "driver-crash",
    "driver-hang",
    "wrong-result",
    "no-device",
    "no-platform",
    "drivers-clash",
}


def _c_string(text: str) -> str:
    """Octal escapes for all but plain characters, so that a name can be nothing but a string."""
    plain = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ()[],.:+-_/~@"
    return (
        '"'
        + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode(errors="replace"))
        + '"'
    )


def _template(record: Record, finding: Finding) -> str | None:
    if finding.id == "host-bandwidth-collapse":
        return "collapse.c"
    own = [step for step in health.failures(record) if step.driver == finding.driver]
    in_start_up = not own or any(step.name in STEPS for step in own)
    return (
        "startup.c"
        if in_start_up and (finding.id in _START_UP or finding.id.endswith("-failed"))
        else None
    )


def reproducer(record: Record) -> str | None:
    """The program for the worst finding that has one."""
    if record.source.kind == "comparison":
        return None
    for finding in record.findings:
        if finding.severity == "fault" and (template := _template(record, finding)):
            device, driver = record.device(finding.device), record.driver(finding.driver)
            driver = driver or record.driver(device.driver if device else None)
            parts = [
                (DATA / "reproducers" / name).read_text(encoding="utf-8")
                for name in ("common.c", template)
            ]
            seconds = record.setting("host", "seconds")
            return "\n".join(
                [
                    f"/* Reproduces clprobe's finding {finding.id}. Build and run:\n *   {COMPILE} && ./reproduce",
                    " * An argument names another driver library. No OpenCL headers are needed. */",
                    f"#define DRIVER {_c_string(driver.library or '' if driver else '')}",
                    f"#define DEVICE {_c_string(device.name or '' if device else '')}",
                    *(
                        [f"#define SECONDS {seconds if isinstance(seconds, int | float) else 7:g}"]
                        * (template == "collapse.c")
                    ),
                    *parts,
                ]
            )
    return None


def listing_of(record: Record) -> Page:
    if program := reproducer(record):
        return listing(f"reproduce.c, for the driver's maintainers: {COMPILE}", program)
    return remark("There is no start-up failure or collapse to reproduce in C.")
