"""Attributes that are computed on first use."""

from collections.abc import Callable
from typing import Generic, Self, TypeVar, overload

Owner = TypeVar("Owner")
Computed = TypeVar("Computed")


class lazy(Generic[Owner, Computed]):
    """`functools.cached_property` without the lock that, in Python 3.11, all instances share.

    Two threads may both compute the value, but all get the same one.
    """

    def __init__(self, compute: Callable[[Owner], Computed]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...

    @overload
    def __get__(self, instance: Owner, owner: type) -> Computed: ...

    def __get__(self, instance: Owner | None, owner: type) -> Self | Computed:
        if instance is None:
            return self
        return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
