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
        base = next(cls for cls in type(self).__mro__ if cls.__module__.split(".")[0] == "hmmrs")
        arguments = self._arguments()
        if base is type(self):
            return partial(base, **arguments), ()
        # A user's subclass may take other arguments, and keep attributes of its own.
        inherited = dir(base(**arguments))
        own = {name: value for name, value in vars(self).items() if name not in inherited}
        return rebuild, (type(self), base, arguments), own


def rebuild(cls: Any, base: Any, arguments: dict[str, Any]) -> Any:
    """An instance of ``cls`` on which only the constructor of ``base`` has run."""
    instance = base.__new__(cls)
    base.__init__(instance, **arguments)
    return instance
