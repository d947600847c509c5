"""How fitted models and results are pickled, so that later releases can open them."""

from typing import Any

FORMAT_VERSION = 1
_VERSION_KEY = "_mlopt_format"


def public[Definition](definition: Definition) -> Definition:
    """Pickle a class under `mlopt.<name>`, which stays put when private modules move."""
    definition.__module__ = "mlopt"
    return definition


class Stored:
    """Pickles an object's attributes together with the format version."""

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, _VERSION_KEY: FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        stored_version = attributes.pop(_VERSION_KEY)
        if stored_version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored_version}, and this "
                f"release of mlopt reads formats up to {FORMAT_VERSION}. Upgrade mlopt."
            )
        self.__dict__.update(attributes)
