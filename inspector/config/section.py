"""What all sections of the config share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from inspector.core.errors import suggest


class ConfigSection(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(f"unknown key '{key}'. {suggest(str(key), known)}")
        # A key whose value has been commented out is a key that is not set.
        return {key: value for key, value in given.items() if value is not None}
