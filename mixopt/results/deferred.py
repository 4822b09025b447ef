"""Dataclass fields that cost nothing until they are read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """A field that may be given as a function of no arguments. Its value replaces it when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: Any, value: T | Callable[[], T]) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return None  # type: ignore[return-value]  # the field's default
        if callable(value := vars(instance)[self._name]):
            value = vars(instance)[self._name] = value()
        return value
