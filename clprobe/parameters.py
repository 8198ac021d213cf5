"""Every setting that a notebook, a command or a function takes, with its type and its range."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from clprobe.errors import UsageError


def _split(separator: str) -> BeforeValidator:
    """`-p NAME VALUE` gives one string where a list is wanted."""

    def split(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in value.split(separator) if part.strip()]

    return BeforeValidator(split)


def _seconds(least: float, most: float) -> Any:
    return Annotated[float, Field(ge=least, le=most, allow_inf_nan=False)]


_DAY = 86400
_Text = Annotated[str, Field(min_length=1)] | None
_Texts = Annotated[list[str], _split(",")]

TYPES: dict[str, Any] = {
    "record": _Text,
    "save": _Text,
    "driver": _Text | list[str],
    "device": _Text,
    "timeout": _seconds(0.1, _DAY),
    # host-bandwidth
    "seconds": _seconds(1, 3600),
    "delay": _seconds(0, 3600),
    "operations": Annotated[list[Literal["copy", "read", "write"]], _split(",")],
    "poll": bool,
    # device-claims
    "expect": _Texts,
    "fill_memory": bool,
    "fill_limit_gib": Annotated[float, Field(gt=0, allow_inf_nan=False)] | None,
    # benchmark
    "extended": bool,
    # read-clinfo and compare-drivers
    "file": _Text,
    "text": _Text,
    "files": _Texts,
    "drivers": _Texts,
    "rounds": Annotated[int, Field(ge=1, le=100)],
    "host": bool,
    # kernel-portability
    "include": _Texts,
    "define": _Texts,
    "std": Literal["1.0", "1.1", "1.2", "2.0", "3.0"],
    "build": bool,
    # memory-watch
    "command": _Text,
    "pid": Annotated[int, Field(ge=1)] | None,
    "watch_seconds": _seconds(0.1, 365 * _DAY) | None,
    "stall_seconds": _seconds(1, _DAY),
    "interval": _seconds(0.05, 3600),
}


def checked(name: str, value: Any) -> Any:
    """The value in its proper type, or a one-line error."""
    try:
        return TypeAdapter(TYPES[name]).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input", "it")
        raise UsageError(f"bad value {value!r:.80} for {name}: {problem}") from error
