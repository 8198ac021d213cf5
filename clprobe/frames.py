"""A record's contents as pandas DataFrames, for exploring."""

from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter

import pandas as pd
from pydantic import BaseModel

from clprobe.record import Device, Finding, Measurement, Record, Sample, Step
from clprobe.views.facts import properties_table


def _frame(model: type[BaseModel], items: Sequence[BaseModel], *left_out: str) -> pd.DataFrame:
    columns = [name for name in model.model_fields if name not in left_out]
    return pd.DataFrame([item.model_dump(include=set(columns)) for item in items], columns=columns)


def findings(record: Record) -> pd.DataFrame:
    return _frame(Finding, record.findings)


def devices(record: Record) -> pd.DataFrame:
    return _frame(Device, record.devices, "properties", "unreadable")


def steps(record: Record) -> pd.DataFrame:
    return _frame(Step, record.steps)


def measurements(record: Record) -> pd.DataFrame:
    return _frame(Measurement, record.measurements, "samples")


def samples(record: Record) -> pd.DataFrame:
    series = ["name", "unit", "device", "label", "run"]
    own = [field.name for field in fields(Sample)]
    rows = [
        [*attrgetter(*series)(item), *attrgetter(*own)(sample)]
        for item in record.measurements
        for sample in item.samples
    ]
    return pd.DataFrame(rows, columns=[*series, *own])


def properties(record: Record) -> pd.DataFrame:
    """One row for each query and one column for each device."""
    return properties_table(record).frame().set_index("query")
