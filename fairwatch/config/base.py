"""Field types that the config sections share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationInfo

from fairwatch.common.times import SECOND, parse_duration


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


def _duration(value: Any) -> int:
    return 0 if value == 0 else parse_duration(str(value))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _value_text(value: Any) -> Any:
    # YAML reads `yes` and `true` as booleans, and the log may spell them any way.
    return str(int(value)) if isinstance(value, bool) else value


Duration = Annotated[int, BeforeValidator(_duration), PlainSerializer(lambda span: f"{span / SECOND:f}s")]
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
LogValue = Annotated[str, BeforeValidator(_value_text)]
Name = Annotated[str, Field(pattern=r"^[^/*\\\x00-\x1f.][^/*\\\x00-\x1f]*$", max_length=100)]
Share = Annotated[float, Field(gt=0, lt=1)]
