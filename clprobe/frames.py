"""A record's contents as pandas DataFrames, for exploring."""

from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd
from pydantic import BaseModel

from clprobe.record import Device, Finding, Measurement, Record, Step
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
    return pd.DataFrame(
        {"name": item.name, "unit": item.unit, "device": item.device, "label": item.label}
        | asdict(sample)
        for item in record.measurements
        for sample in item.samples
    )


def properties(record: Record) -> pd.DataFrame:
    """One row for each query and one column for each device."""
    return properties_table(record).frame().set_index("query")
