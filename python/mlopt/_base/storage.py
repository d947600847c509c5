"""How fitted models and results are pickled, so that later releases can open them."""

from typing import Any, SupportsIndex

FORMAT_VERSION = 3
_VERSION_KEY = "_mlopt_format"


def public[Kind: type[Stored]](kind: Kind) -> Kind:
    """Pickle a class's instances under `mlopt.<name>`, which stays put when private modules move.

    pickle would name the class by its `__module__`, and `inspect` needs that to be the module with
    the source. So pickles name a function, `mlopt.<name>._blank`, and not the class itself.
    """

    def blank() -> Stored:
        return object.__new__(kind)

    blank.__module__, blank.__qualname__ = "mlopt", f"{kind.__name__}._blank"
    kind._blank = staticmethod(blank)
    return kind


class Stored:
    """Pickles an object's attributes together with the format version."""

    _blank: Any

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if "_blank" not in vars(type(self)):  # A user's subclass goes under its own name.
            return super().__reduce_ex__(protocol)
        return self._blank, (), self.__getstate__()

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
        if stored_version < FORMAT_VERSION:
            self._migrate(stored_version)

    def _migrate(self, stored_version: int) -> None:
        """Bring attributes that were just read from an earlier format up to the current one."""
