"""Traits that can be measured in more than one way."""

from collections.abc import Iterable, Mapping

from phenojax.core.errors import InputError
from phenojax.traits.stems import DIAMETER_METHODS

# The first choice is the default: the one that measures best.
METHODS: dict[str, tuple[str, ...]] = {
    "plant_height": ("stem_base", "z_range"),
    "pod_length": ("centreline", "shortest_path"),
    "pod_width": ("calipers", "shortest_path"),
    "stem_diameter": DIAMETER_METHODS,
}


def parse_methods(choices: Iterable[str]) -> dict[str, str]:
    """Reads `TRAIT:NAME` strings, as `--method` takes them."""
    methods: dict[str, str] = {}
    for choice in choices:
        trait, _, name = (part.strip() for part in choice.partition(":"))
        trait = trait.removesuffix("_mm")
        _check(trait, name)
        if methods.setdefault(trait, name) != name:
            raise InputError(f"Two methods were given for {trait}: {methods[trait]} and {name}.")
    return methods


def with_defaults(methods: Mapping[str, str]) -> dict[str, str]:
    """The method of every trait in `METHODS`."""
    for trait, name in methods.items():
        _check(trait, name)
    return {trait: methods.get(trait, names[0]) for trait, names in METHODS.items()}


def _check(trait: str, name: str) -> None:
    if name not in METHODS.get(trait, ()):
        known = ", ".join(f"{key}:{each}" for key, names in METHODS.items() for each in names)
        raise InputError(f"Unknown method '{trait}:{name}'. The choices are {known}.")
