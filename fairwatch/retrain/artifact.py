"""A model folder: `model.skops`, and `model.json` to say what it is. Loading trusts a fixed list of types."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np
import orjson
import skops.io
from sklearn.ensemble import HistGradientBoostingClassifier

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

FORMAT = 1
_OWN = (
    *(AdversarialClassifier, CandidateModel, Design, FairClassifier, Feature, GroupGuesser, Residualizer, StatedGroups),
    *(Tilt, rules.Blend, rules.Fitted, rules.GroupModels, rules.GroupThresholds, rules.RowGroups),
)
# skops leaves this one out because its node indices are used unchecked. `_check_trees` checks them.
_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
TRUSTED = [_TREE, *(f"{kind.__module__}.{kind.__name__}" for kind in _OWN)]


def save_model(folder: Path, model: CandidateModel, about: dict[str, Any]) -> None:
    folder.mkdir()
    skops.io.dump(model, folder / "model.skops", compression=ZIP_DEFLATED, compresslevel=1)
    about = about | {
        "format": FORMAT,
        "threshold": model.threshold,
        "features": [feature.name for feature in model.features],
        "versions": {package: version(package) for package in ("fairwatch", "scikit-learn", "skops")},
    }
    (folder / "model.json").write_bytes(orjson.dumps(about, option=orjson.OPT_INDENT_2))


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
        for part in _parts(model, set()):
            if isinstance(part, HistGradientBoostingClassifier):
                _check_trees(part)
    except (OSError, BadZipFile, ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise InputError(f"{path}: cannot load the model: {error}") from None
    return model


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        inner = list(value)
    else:
        inner = list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    for each in inner:
        yield from _parts(each, seen)


def _check_trees(model: Any) -> None:
    for tree in (tree for stage in getattr(model, "_predictors", []) for tree in stage):
        places = np.flatnonzero(tree.nodes["is_leaf"] == 0)
        splits = tree.nodes[places]
        children = np.array([splits["left"], splits["right"]])
        sound = (children > places) & (children < len(tree.nodes)) & (splits["is_categorical"] == 0)
        sound &= (splits["feature_idx"] >= 0) & (splits["feature_idx"] < model.n_features_in_)
        if not (len(tree.nodes) and sound.all()):
            raise InputError("a tree in it is damaged")
