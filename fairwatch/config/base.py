"""Field types that the config sections share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)

from fairwatch.common.times import SECOND, parse_duration


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, values: Any) -> Any:
        """A section or list whose every line is commented out reads as null."""
        if not isinstance(values, dict) or None not in values.values():
            return values
        blocks = {name for name, field in cls.model_fields.items() if isinstance(field.default, Section | list)}
        return {key: value for key, value in values.items() if value is not None or key not in blocks}


def _duration(value: Any) -> int:
    return 0 if str(value) == "0" else parse_duration(str(value))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder for {path.parts[0]}") from None


def _value_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Duration = Annotated[int, BeforeValidator(_duration), PlainSerializer(lambda span: f"{span / SECOND:f}s")]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
LogValue = Annotated[str, BeforeValidator(_value_text)]
Name = Annotated[str, Field(pattern=r"^[^/*\\\x00-\x1f.][^/*\\\x00-\x1f]*$", max_length=100)]
Share = Annotated[float, Field(gt=0, lt=1)]
