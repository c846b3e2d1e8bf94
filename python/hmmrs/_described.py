"""Objects that their constructor's arguments describe."""

from functools import partial
from typing import Any

from ._checks import Immutable
from ._display import call_text


class Described(Immutable):
    """Shown and pickled as a call of its constructor."""

    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return call_text(type(self).__name__, self._arguments())

    def __reduce__(self) -> tuple[Any, ...]:
        base, arguments = self._base(), self._arguments()
        if base is type(self):
            return partial(base, **arguments), ()
        # A user's subclass may take other arguments, and keep attributes of its own.
        return rebuild, (type(self), base, arguments), self.__getstate__()

    def __getstate__(self) -> Any:
        """The attributes that a subclass has added, in Python's default form."""
        inherited = dir(self._base()(**self._arguments()))
        state: Any = super().__getstate__()
        attributes, slots = state if isinstance(state, tuple) else (state, None)
        own = {name: value for name, value in (attributes or {}).items() if name not in inherited}
        return own if slots is None else (own, slots)

    @classmethod
    def _base(cls) -> Any:
        return next(base for base in cls.__mro__ if base.__module__.split(".")[0] == "hmmrs")


def rebuild(cls: Any, base: Any, arguments: dict[str, Any]) -> Any:
    """An instance of ``cls`` on which only the constructor of ``base`` has run."""
    instance = base.__new__(cls)
    base.__init__(instance, **arguments)
    return instance
