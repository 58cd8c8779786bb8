"""`models.<name>.attributes.<name>`: one way to split the rows into groups."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from fairwatch.common.persist import stored
from fairwatch.config.base import ConfigPath, LogValue, Section, Share

Evidence = Literal["observed", "sampled", "proxy", "latent"]
STRONGEST_FIRST: tuple[Evidence, ...] = ("observed", "sampled", "proxy", "latent")


class Infer(Section):
    numeric: list[str] = []
    categorical: list[str] = []
    groups: int | None = Field(None, ge=2, le=16)
    criterion: Literal["bic", "aic"] = "bic"
    covariance: Literal["auto", "full", "diagonal", "spherical"] = "auto"
    shares: list[Share] | None = None
    share_strength: float = Field(0, ge=0)
    warm_up: int = Field(5000, ge=200, le=200_000)
    half_life: int = Field(20_000, ge=2000)
    error_rate: Share = 0.05
    allow_outputs: bool = False

    @property
    def columns(self) -> list[str]:
        return self.numeric + self.categorical

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.columns:
            raise ValueError("name at least one column under `numeric` or `categorical`")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("a column is named twice")
        if self.shares and (abs(sum(self.shares) - 1) > 0.011 or len(self.shares) != (self.groups or len(self.shares))):
            raise ValueError("`shares` needs one share for each group, adding up to 1")
        if self.share_strength and not self.shares:
            raise ValueError("`share_strength` needs `shares`")
        return self


@stored
class Attribute(Section):
    column: str | None = None
    bins: list[float] | None = Field(None, min_length=1, max_length=49)
    sample: Literal["random"] | None = None
    sample_rate: str | None = None
    probabilities: dict[LogValue, str] | None = Field(None, min_length=2, max_length=16)
    reference: ConfigPath | None = None
    infer: Infer | None = None
    truth: str | None = None
    reference_group: LogValue | None = None
    max_groups: int = Field(50, ge=2, le=200)
    precision: Share = 0.02

    @property
    def evidence(self) -> Evidence:
        if self.sample:
            return "sampled"
        if self.probabilities or self.reference:
            return "proxy"
        return "observed" if self.column else "latent"

    @property
    def sensitive_columns(self) -> list[str]:
        """Log columns that state the attribute, or its probability."""
        named = [self.column, self.truth, self.sample_rate, *(self.probabilities or {}).values()]
        return [name for name in named if name]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        faults = [
            (
                not (self.column or self.probabilities or self.infer),
                "give `column` (the attribute is logged), `probabilities` (it is estimated) or `infer` (it is unknown)",
            ),
            (
                self.probabilities and (self.column or self.infer or self.reference),
                "`probabilities` cannot be combined with `column`, `infer` or `reference`",
            ),
            (self.sample and not self.column, "`sample` needs the `column` that holds the attribute where it is known"),
            (self.sample and self.reference, "give `sample` or `reference`, not both"),
            (self.sample_rate and not self.sample, "`sample_rate` needs `sample: random`"),
            (
                self.reference and not (self.column and self.infer),
                "`reference` needs `column` (the attribute in that file) and `infer` (columns both files have)",
            ),
            (
                self.column and self.infer and not (self.sample or self.reference),
                "`column` with `infer` needs `sample: random`, which says that the rows with a known attribute "
                "were drawn at random; self-reports are not. If they are not random, use `truth` in place of `column`",
            ),
            (self.truth and self.column, "`truth` is for attributes that have no `column`"),
            (self.bins and not self.column, "`bins` needs `column`"),
            (any(low >= high for low, high in pairwise(self.bins or [])), "`bins` must be in increasing order"),
            (self.infer and self.column in self.infer.columns, "the attribute's own column cannot be under `infer`"),
            (self.reference_group and self.evidence == "latent", "latent segments have no `reference_group`"),
        ]
        for broken, message in faults:
            if broken:
                raise ValueError(message)
        return self
