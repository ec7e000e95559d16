"""What to encode, and how to read it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import Advice, SpecError, counted, flag, listed, printable, quoted, without_secrets
from ..files.locations import location_of
from .checks import Given
from .conditions import Condition
from .entries import ENTRY_CHECKS, check_words, checks_of
from .joins import GivenTable, key_text
from .kinds import KINDS, kind_of
from .options import FEATURE_OPTIONS, OPTIONS, READING_OPTIONS, ROW_OPTIONS, TIME_OPTIONS
from .sections import Section, Words, plain_value

_PRESETS = os.path.join(os.path.dirname(__file__), "presets")
_PAIR_PRESETS = os.path.join(_PRESETS, "interactions")


class Spec(Section):
    """What to encode, in the words of the flags and of a TOML file.

        Spec(label="rating", one_hot=["movie_id", "user_id"], multi_hot="genres")
        Spec(label="rating", features=[{"one_hot": "movie_id", "min_frequency": 5}, {"multi_hot": "genres"}])

    The matrix is laid out in the order written. docs/commands.md lists every word.
    """

    def __init__(self, /, **given: Any) -> None:
        checked: Words = {}
        for word, value in given.items():
            if value is None:
                continue
            if word in KINDS:  # short for entries of `features`: one, or one for each list of columns
                several = isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple)
                value = [{word: each} for each in (value if several else [value])]
                word = "features"
            if word not in ENTRY_CHECKS:
                checked |= check_words({word: value}, checks_of(OPTIONS), "", known=[*OPTIONS, *KINDS, *ENTRY_CHECKS])
            elif entries := value if isinstance(value, list | tuple) else [value]:
                earlier = checked.get(word, ())
                numbered = enumerate(entries, len(earlier) + 1)
                checked[word] = (*earlier, *(ENTRY_CHECKS[word](entry, f"{word}[{at}]") for at, entry in numbered))
        super().__init__(checked)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Spec":
        """The spec in a TOML file."""
        import tomllib

        try:
            with open(location_of(path), encoding="utf-8-sig") as file:
                return cls(**tomllib.loads(file.read()))
        except UnicodeError:
            advice = Advice("a built file goes to {like}, and in Python the output is the third argument")
            raise SpecError(f"{printable(str(path))} is not a TOML spec", advice) from None
        except (OSError, ValueError) as error:
            raise SpecError(f"{printable(str(path))}: {getattr(error, 'strerror', None) or error}") from None

    @classmethod
    def preset(cls, name: str, for_pairs: bool = False) -> "Spec":
        """`for_pairs` gives that of `interactions`."""
        if name not in (names := preset_names(for_pairs)):
            raise SpecError(f"there is no preset {quoted(name)}", Advice("the presets are {0}", listed(names)))
        spec = cls.load(os.path.join(_PRESETS, f"{name}.toml"))
        return (
            cls(**{**spec, "label": None, **cls.load(os.path.join(_PAIR_PRESETS, f"{name}.toml"))})
            if for_pairs
            else spec
        )

    @classmethod
    def combined(
        cls,
        spec: "Mapping[str, Given] | str | os.PathLike[str] | None",
        preset: str | None,
        words: Words,
        for_pairs: bool = False,
    ) -> "Spec":
        """A preset, then a spec in any of its forms, then more words: each `updated` by the next."""
        if isinstance(spec, str | os.PathLike):
            spec = cls.load(spec)
        if not isinstance(spec, Mapping | None):
            raise SpecError(f"a spec is a Spec, a dict or the path of a TOML file, not a {type(spec).__name__}")
        base = spec if isinstance(spec, Spec) else cls(**{str(word): value for word, value in (spec or {}).items()})
        base = base.updated(**words) if words else base
        if not preset:
            return base
        known = cls.preset(preset, for_pairs)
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
        for word in ("features", "extract", "time", "keep", "ignore", "lists", "where"):
            merged[word] = getattr(self, word) + getattr(newer, word) or None
        merged["join"] = self._joins_with(newer.join) or None
        return Spec(**merged)

    def _joins_with(self, newer: Sequence[Section]) -> list[Words]:
        joins = [dict(join) for join in self.join]
        for key in dict.fromkeys(map(key_text, newer)):
            ours = [own for own, join in zip(joins, self.join, strict=False) if key_text(join) == key]
            theirs = [dict(join) for join in newer if key_text(join) == key]
            if not ours:
                joins += theirs
            elif len(ours) != len(theirs):
                cause = f"the spec joins {counted(len(ours), 'table')} on {quoted(key)}"
                raise SpecError(cause, Advice("replace each, in order"))
            for old, new in zip(ours, theirs, strict=False):
                old.update(new, key=old["key"])
        return joins

    def without_secrets(self) -> "Spec":
        """The spec as it may be stored or shown: a joined file's URI can hold a password, and a table its rows."""
        if all(join.file == without_secrets(join.file) and not isinstance(join.file, GivenTable) for join in self.join):
            return self
        return Spec(**{**self, "join": [{**join, "file": without_secrets(str(join.file))} for join in self.join]})

    def inherited(self) -> "Spec":
        """Without the words that choose the rows of one build."""
        return Spec(**{**self, **dict.fromkeys(ROW_OPTIONS)})

    def conditions(self) -> list[Condition]:
        return list(map(Condition.of, self.where))

    def columns_of(self, *kinds: str) -> list[str]:
        """Those that the features of these kinds name."""
        return [name for entry in self.features for kind in kinds for name in entry.get(kind, ())]

    def kept_names(self) -> list[str]:
        """The group is a kept column too."""
        return list(dict.fromkeys([*self.keep, *filter(None, [self.group])]))

    def defaults(self) -> Words:
        """The words that the spec leaves to their defaults, among those that bear on it."""
        bearing = [word for word in READING_OPTIONS if word not in ("reader", "no_header", "allow_absent")]
        bearing += [word for kind in dict.fromkeys(map(kind_of, self.features)) for word in KINDS[kind].options]
        bearing += [*(TIME_OPTIONS if self.time else ()), *(["label_type"] if self.label and not self.positive else [])]
        defaults = {word: plain_value(OPTIONS[word].default) for word in bearing if word not in self}
        return {word: default for word, default in defaults.items() if default is not None}

    def feature_options(self, feature: Section) -> Section:
        """The options of one entry of `features`, with the spec's own as their defaults."""
        return Section({**self.only(KINDS[kind_of(feature)].options), **feature.only(FEATURE_OPTIONS)})

    def check_times_apply(self, splits_by_time: bool) -> None:
        reads_times = self.time or splits_by_time or any(each.criterion.is_of_order for each in self.conditions())
        for word in () if reads_times else self.only(TIME_OPTIONS):
            raise SpecError(f"{flag(word)} does nothing without --time, --holdout-time or a --where on times")

    def _check_limits_apply(self) -> None:
        limits = ("min_frequency", "max_categories")
        entries = [*self.features, *([Section({self.rest or "one_hot": ()})] if self.rest or not self.features else [])]
        limited = [entry for entry in entries if "min_frequency" in KINDS[kind_of(entry)].options]
        given = [entry for entry in limited if self.feature_options(entry).categories]
        if any(entry.only(limits) for entry in given) or (self.only(limits) and given and given == limited):
            raise SpecError("--min-frequency and --max-categories do nothing with --categories")

    def check_options_apply(self, splits_by_time: bool) -> None:
        """Refuses an option that would do nothing."""
        kinds = {kind_of(feature) for feature in self.features} | {self.rest or ("" if self.features else "one_hot")}
        for word in self.only(FEATURE_OPTIONS):
            takers = [kind for kind in KINDS if word in KINDS[kind].options]
            if not kinds.intersection(takers) and word != "unknown":
                raise SpecError(f"{flag(word)} does nothing without {' or '.join(map(flag, takers))}")
        self.check_times_apply(splits_by_time)
        self._check_limits_apply()
        bins = [self.feature_options(feature) for feature in self.features if "bins" in feature]
        if any("bin_count" in each for each in bins) and all(
            each.bin_edges or each.bin_strategy == "log" for each in bins
        ):
            raise SpecError("--bin-count does nothing with --bin-edges or logarithmic bins")
        if any("bin_strategy" in each for each in bins) and all(each.bin_edges for each in bins):
            raise SpecError("--bin-strategy does nothing with --bin-edges")
        if self.no_header and (self.header or not self.columns):
            raise SpecError("--no-header needs --columns, and contradicts --header")
        for word in () if self.label else self.only(["label_type", "positive", "sample_negatives"]):
            raise SpecError(f"{flag(word)} does nothing without --label")
        if self.positive and "label_type" in self:
            raise SpecError("--label-type does nothing with --positive, which makes the label 0 or 1")


def preset_names(for_pairs: bool = False) -> list[str]:
    names = os.listdir(_PAIR_PRESETS if for_pairs else _PRESETS)
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))
