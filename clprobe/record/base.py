from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Fields that a later release adds within the same format are kept, not dropped."""

    # Deferring keeps terminal commands from building schemas that they never use.
    model_config = ConfigDict(extra="allow", defer_build=True, allow_inf_nan=False)
