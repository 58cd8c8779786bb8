"""The right kind of groups for an attribute's config."""

from fairwatch.config.model import Model
from fairwatch.groups.base import Groups
from fairwatch.groups.latent import LatentGroups
from fairwatch.groups.observed import ObservedGroups, vocabulary_for
from fairwatch.groups.proxies import Proxies
from fairwatch.groups.proxy import ProxyGroups
from fairwatch.groups.sampled import SampledGroups

# Intervals for guessed groups need sums over every pair of them.
_MAX_GUESSED_GROUPS = 16


def groups_for(name: str, model: Model) -> Groups:
    spec = model.attributes[name]
    if spec.evidence == "observed":
        return ObservedGroups(name, spec, vocabulary_for(spec, spec.max_groups))
    vocabulary, proxies = vocabulary_for(spec, min(spec.max_groups, _MAX_GUESSED_GROUPS)), Proxies.of(name, spec.infer)
    if spec.evidence == "latent":
        return LatentGroups(name, spec, vocabulary, proxies, model.baseline.first)
    return (SampledGroups if spec.evidence == "sampled" else ProxyGroups)(name, spec, vocabulary, proxies)
