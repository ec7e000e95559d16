"""What to encode, and how to read it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from . import options
from .errors import SpecError, counted, listed, printable, quoted, without_secrets
from .locations import location_of
from .options import KINDS, OPTIONS, POLICY, READING, TIME_PARTS, TIMES, flag, one_of, text, words

_PRESETS = os.path.join(os.path.dirname(__file__), "presets")
_Checks = Mapping[str, Callable[[Any], Any]]


class Section(Mapping[str, Any]):
    """Checked, frozen words. The mapping holds those that were given; an attribute falls back to the default."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.__dict__["_given"] = dict(given)

    def __getitem__(self, word: str) -> Any:
        return self._given[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __getattr__(self, word: str) -> Any:
        if word != "_given" and word in self._given:
            return self._given[word]
        if word in OPTIONS:
            return OPTIONS[word].default
        if word in _LISTS:
            return ()
        raise AttributeError(word)

    def __setattr__(self, word: str, value: Any) -> None:
        raise AttributeError("a spec cannot be changed; make another with `updated`")

    def __hash__(self) -> int:
        return hash(frozenset(self._given.items()))

    def __repr__(self) -> str:
        words = ", ".join(f"{word}={value!r}" for word, value in self.to_dict().items())
        return without_secrets(f"{type(self).__name__}({words})")

    def only(self, chosen: Iterable[str]) -> dict[str, Any]:
        return {word: self[word] for word in chosen if word in self}

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dicts, as TOML or JSON would hold them."""
        return {word: _plain(value) for word, value in self.items()}


class Spec(Section):
    """What to encode, in the words of the flags and of a TOML file.

        Spec(label="rating", one_hot=["movie_id", "user_id"], multi_hot="genres")
        Spec(label="rating", features=[{"one_hot": "movie_id", "min_frequency": 5}, {"multi_hot": "genres"}])

    The matrix is laid out in the order written. docs/commands.md lists every word.
    """

    def __init__(self, /, **given: Any) -> None:
        checked: dict[str, Any] = {}
        for word, value in given.items():
            if value is None:
                continue
            if word in KINDS:
                several = isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple)
                word, value = "features", [{word: each} for each in (value if several else [value])]
            if word in _LISTS:
                entries = value if isinstance(value, list | tuple) else [value]
                earlier = checked.get(word, ())
                numbered = enumerate(entries, len(earlier) + 1)
                if entries:
                    checked[word] = (*earlier, *(_LISTS[word](entry, f"{word}[{at}]") for at, entry in numbered))
            else:
                checked |= _check({word: value}, _checks(OPTIONS), "", known=[*OPTIONS, *KINDS, *_LISTS])
        super().__init__(checked)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Spec":
        """The spec in a TOML file."""
        import tomllib

        try:
            with open(location_of(path), encoding="utf-8-sig") as file:
                return cls(**tomllib.loads(file.read()))
        except UnicodeError:
            advice = "a built file goes to --like, and in Python the output is the third argument"
            raise SpecError(f"{printable(str(path))} is not a TOML spec; {advice}") from None
        except (OSError, ValueError) as error:
            raise SpecError(f"{printable(str(path))}: {getattr(error, 'strerror', None) or error}") from None

    @classmethod
    def preset(cls, name: str) -> "Spec":
        if name not in preset_names():
            raise SpecError(f"there is no preset {quoted(name)}; the presets are {listed(preset_names())}")
        return cls.load(os.path.join(_PRESETS, f"{name}.toml"))

    @classmethod
    def combined(cls, spec: Any, preset: str | None, words: Mapping[str, Any]) -> "Spec":
        """A preset, then a spec in any of its forms, then more words: each `updated` by the next."""
        if isinstance(spec, str | os.PathLike):
            spec = cls.load(spec)
        if not isinstance(spec, Mapping | None):
            raise SpecError(f"a spec is a Spec, a dict or the path of a TOML file, not a {type(spec).__name__}")
        base = spec if isinstance(spec, Spec) else cls(**{str(word): value for word, value in (spec or {}).items()})
        base = base.updated(**words) if words else base
        if not preset:
            return base
        known = cls.preset(preset)
        return known.updated(**{**base, "missing": known.missing + base.missing or None})

    def to_toml(self) -> str:
        import tomli_w

        # TOML can escape any character, so none that acts on a terminal needs to stand bare.
        escaped = (
            c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}"
            for c in tomli_w.dumps(self.to_dict()).replace("\t", "\\t")
        )
        return "".join(escaped)

    def updated(self, /, **changes: Any) -> "Spec":
        """A spec in which these words override, and these lists extend, ours. A join replaces ours on its key."""
        newer = Spec(**changes)
        merged = {**self, **newer}
        for word in ("features", "extract", "time", "keep", "ignore"):
            merged[word] = getattr(self, word) + getattr(newer, word) or None
        joins = [dict(join) for join in self.join]
        for key in dict.fromkeys(join.key for join in newer.join):
            ours, theirs = ([join for join in each if join["key"] == key] for each in (joins, newer.join))
            if ours and len(ours) != len(theirs):
                raise SpecError(
                    f"the spec joins {counted(len(ours), 'table')} on {quoted(key)}; replace each, in order"
                )
            for old, new in zip(ours, theirs, strict=False):
                old.update(new)
            joins += [] if ours else theirs
        merged["join"] = joins or None
        return Spec(**merged)

    def without_secrets(self) -> "Spec":
        """The spec as it may be stored or shown: a joined file's URI can hold a password."""
        if all(join.file == without_secrets(join.file) for join in self.join):
            return self
        return Spec(**{**self, "join": [{**join, "file": without_secrets(join.file)} for join in self.join]})

    def defaults(self) -> dict[str, Any]:
        """The words that the spec leaves to their defaults, among those that bear on it."""
        bearing = [word for word in READING if word != "reader"]
        bearing += [word for kind in dict.fromkeys(map(kind_of, self.features)) for word in KINDS[kind].options]
        bearing += [*(TIMES if self.time else ()), *(["label_type"] if self.label else [])]
        defaults = {word: _plain(OPTIONS[word].default) for word in bearing if word not in self}
        return {word: default for word, default in defaults.items() if default is not None}

    def feature_options(self, feature: Section) -> Section:
        """The options of one entry of `features`, with the spec's own as their defaults."""
        return Section({**self.only(KINDS[kind_of(feature)].options), **feature.only(POLICY)})

    def check_options_apply(self, splits_by_time: bool) -> None:
        """Refuses an option that would do nothing."""
        kinds = {kind_of(feature) for feature in self.features} or {"one_hot"}
        for word in self.only(POLICY):
            takers = [kind for kind in KINDS if word in KINDS[kind].options]
            if not kinds.intersection(takers) and word != "unknown":
                raise SpecError(f"{flag(word)} does nothing without {' or '.join(map(flag, takers))}")
        for word in self.only(TIMES) if not self.time and not splits_by_time else ():
            raise SpecError(f"{flag(word)} does nothing without --time")
        bins = [self.feature_options(feature) for feature in self.features if "bins" in feature]
        if any("bin_count" in each for each in bins) and all(
            each.bin_edges or each.bin_strategy == "log" for each in bins
        ):
            raise SpecError("--bin-count does nothing with --bin-edges or logarithmic bins")
        if any("bin_strategy" in each for each in bins) and all(each.bin_edges for each in bins):
            raise SpecError("--bin-strategy does nothing with --bin-edges")
        if "label_type" in self and not self.label:
            raise SpecError("--label-type does nothing without --label")


def preset_names() -> list[str]:
    return sorted(name.removesuffix(".toml") for name in os.listdir(_PRESETS) if name.endswith(".toml"))


def kind_of(feature: Mapping[str, Any]) -> str:
    return next(word for word in feature if word in KINDS)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.to_dict() if isinstance(value, Section) else value


def _checks(table: Mapping[str, options.Option]) -> dict[str, Callable[[Any], Any]]:
    return {word: option.check for word, option in table.items()}


def _check(given: Any, checks: _Checks, where: str, required: Iterable[str] = (), known: Iterable[str] = ()) -> dict:
    if not isinstance(given, Mapping):
        raise SpecError(f"{where} must be a table with the keys {', '.join(checks)}")
    checked = {}
    for word, value in given.items():
        key = printable(f"{where}.{word}" if where else word)
        if word not in checks:
            import difflib

            close = difflib.get_close_matches(str(word), list(known or checks), 1)
            advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known or checks)}"
            raise SpecError(f"{key} is not a key here; {advice}")
        try:
            checked[word] = checks[word](value)
        except ValueError as error:
            name = key if where else f"{key} ({flag(word)})"
            raise SpecError(f"{name} must be {error}, not {printable(repr(value)[:80])}") from None
    for word in required:
        if word not in checked:
            raise SpecError(f"{where}.{word} is required")
    return checked


def _from_flag(entry: Any, word: str, shape: str, pattern: str) -> Any:
    if not isinstance(entry, str):
        return entry
    match = re.fullmatch(pattern, entry, re.DOTALL)
    if not match:
        raise SpecError(f"{flag(word)} takes {shape}, not {quoted(entry)}")
    return match.groupdict()


def _feature(entry: Any, where: str) -> Section:
    kinds = [word for word in entry if word in KINDS] if isinstance(entry, Mapping) else []
    if len(kinds) != 1:
        raise SpecError(f"{where} must have exactly one of the keys {', '.join(KINDS)}")
    checks = {kinds[0]: words} | _checks({word: POLICY[word] for word in KINDS[kinds[0]].options})
    checked = _check(entry, checks, where)
    if not checked[kinds[0]]:
        raise SpecError(f"{where}.{kinds[0]} names no column")
    return Section(checked)


def _extract(entry: Any, where: str) -> Section:
    entry = _from_flag(entry, "extract", "NAME=COL:REGEX", r"(?P<name>[^=]+)=(?P<column>[^:]+):(?P<pattern>.+)")
    checks = {"name": text, "column": text, "pattern": text}
    return Section(_check(entry, checks, where, required=checks))


def _time(entry: Any, where: str) -> Section:
    entry = _from_flag(entry, "time", "NAME=COL:PART", r"(?P<name>[^=]+)=(?P<column>.+):(?P<part>[^:]+)")
    checks = {"name": text, "column": text, "part": one_of(*TIME_PARTS)}
    return Section(_check(entry, checks | _checks(TIMES), where, required=checks))


def _path(value: Any) -> str:
    return text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _join(entry: Any, where: str) -> Section:
    entry = _from_flag(entry, "join", "FILE:KEY", r"(?P<file>.+):(?P<key>[^:]+)")
    checks = {"file": _path, "key": text, "side_key": text, "prefix": text} | _checks(READING)
    return Section(_check(entry, checks, where, required=["file", "key"]))


_LISTS = {"features": _feature, "extract": _extract, "time": _time, "join": _join}
