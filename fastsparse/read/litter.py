"""What lies among the files of a dump and is no part of its rows."""

import re
from collections.abc import Iterable

from ..errors import Advice, InputError

# `_region=eu` is a partition, though.
_HIDDEN = r"(^|/)(\.|_(?![^/]*=[^/]*/)|manifest\.json$)|\.(npz|fastsparse)$"
_WRITERS_OWN = r"(^|/)_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\w+)(/|$)"
# `license_plates.csv` is data, and among the files of a folder `license.txt` may be.
_NOTES = r"(^|/)((?i:(readme|licen[cs]e)[^/]*\.(md|markdown|rst|html?|pdf)|readme(\.txt)?)|LICEN[CS]E(\.txt|\.TXT)?)$"
_LICENCE = r"(?i)(^|/)licen[cs]e(\.txt)?$"
_LOGS = {
    "Delta": r"_delta_log(/|$)",
    "Hudi": r"\.hoodie(/|$)",
    "Iceberg": r"metadata/[^/]*\.metadata\.json(\.gz)?$",
}
_AS_A_DATASET = {
    "Delta": "deltalake.DeltaTable(path).to_pyarrow_dataset()",
    "Hudi": "the Arrow batches that the hudi package reads",
    "Iceberg": "pyiceberg's table.scan().to_arrow_batch_reader()",
}


def is_data(relative: str) -> bool:
    """For a path below a folder: no notes, nor what Spark, Hadoop, a desktop or an earlier build leaves there."""
    return not re.search(_HIDDEN, relative) and not re.search(_NOTES, relative)


def is_writers_own(relative: str) -> bool:
    """For a path that a pattern matched, where any other name may be meant."""
    return re.search(_WRITERS_OWN, relative) is not None


def is_desktop_litter(name: str) -> bool:
    return re.search(r"^__MACOSX/|(^|/)\.DS_Store$", name) is not None


def is_data_in_archive(name: str) -> bool:
    return is_data(name) and not re.search(_LICENCE, name)


def refuse_tables_with_logs(relatives: Iterable[str], folder: str) -> None:
    """Such a table's folder also holds files that its log has removed."""
    for relative in relatives:
        for kind, log in _LOGS.items() if "_log" in relative or ".hoodie" in relative or ".json" in relative else ():
            if re.search(f"(^|/){log}", relative):
                cause = f"this is a table in {kind} format, whose folder may hold files that are no longer part of it"
                raise InputError(cause, folder, advice=Advice("in Python, give {0} as the input", _AS_A_DATASET[kind]))
