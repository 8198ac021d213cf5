"""The program that a watch followed."""

from clprobe.record.base import Model


class Program(Model):
    command: list[str] = []
    exit_status: int | None = None
