"""A model folder: `model.skops`, and `model.json` to say what it is. Loading trusts a fixed list of types."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

import orjson
import skops.io

from fairwatch.common.errors import InputError
from fairwatch.mitigation.adversarial import AdversarialClassifier
from fairwatch.mitigation.membership import GroupGuesser
from fairwatch.mitigation.penalised import FairClassifier
from fairwatch.mitigation.residualizer import Residualizer
from fairwatch.mitigation.tables import Design
from fairwatch.retrain import rules
from fairwatch.retrain.candidate import CandidateModel
from fairwatch.retrain.features import Feature, StatedGroups
from fairwatch.retrain.tilt import Tilt
from fairwatch.retrain.trees import BoostedTrees

FORMAT = 1
_OWN = (
    *(AdversarialClassifier, CandidateModel, Design, FairClassifier, Feature, GroupGuesser, Residualizer, StatedGroups),
    *(BoostedTrees, Tilt, rules.Blend, rules.Fitted, rules.GroupModels, rules.GroupThresholds, rules.RowGroups),
)
TRUSTED = [f"{kind.__module__}.{kind.__name__}" for kind in _OWN]


def save_model(folder: Path, model: CandidateModel, about: dict[str, Any]) -> None:
    folder.mkdir()
    skops.io.dump(model, folder / "model.skops", compression=ZIP_DEFLATED, compresslevel=1)
    about = about | {
        "format": FORMAT,
        "threshold": model.threshold,
        "features": [feature.name for feature in model.features],
        "versions": _versions(),
    }
    (folder / "model.json").write_bytes(orjson.dumps(about, option=orjson.OPT_INDENT_2))


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in ("fairwatch", "scikit-learn", "skops")}


def load_model(folder: Path | str, trust: Sequence[str] = ()) -> CandidateModel:
    """`trust` names further types to accept, such as those inside your own estimator."""
    path = Path(folder) / "model.skops"
    if not path.is_file():
        raise InputError(f"{folder}: there is no model.skops here; give a candidate's `path` from result.json")
    try:
        if orjson.loads(path.with_suffix(".json").read_bytes())["format"] > FORMAT:
            raise InputError("it is from a newer fairwatch")
        data = path.read_bytes()
        if foreign := sorted(set(skops.io.get_untrusted_types(data=data)) - {*TRUSTED, *trust}):
            raise InputError(
                f"it holds types that are not trusted: {', '.join(foreign)}. If you made it and know them, "
                "name each with --trust (for shadow scoring, under `retrain.estimator.trust`)"
            )
        model = skops.io.loads(data, trusted=[*TRUSTED, *trust])
        if not isinstance(model, CandidateModel):
            raise InputError("it is not a fairwatch candidate")
    except (OSError, BadZipFile, ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise InputError(f"{path}: cannot load the model: {error}") from None
    return model
