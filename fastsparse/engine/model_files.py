"""Models in files: where `model.stored` and `store.format` meet."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..errors import Advice, InputError, SpecError
from ..files.atomic import AtomicFile, writing_errors
from ..model.model import Model
from ..model.stored import restored_model, stored_spec, stored_state
from ..scan.spill import Spill
from ..store.format import PAIRS_JSON, StoredEncoding, encoding_members, read_encoding
from ..store.npz_sink import NpzSink, WholeMembers
from ..store.shards import ShardFolder

if TYPE_CHECKING:
    from ..store.archive import Archive


def stored_encoding(model: Model) -> StoredEncoding:
    return StoredEncoding(stored_spec(model), stored_state(model))


def model_members(model: Model) -> WholeMembers:
    return encoding_members(stored_encoding(model), model.label.classes() if model.label else None)


def write_encoding(members: WholeMembers, output: AtomicFile) -> None:
    with writing_errors(output.location):
        NpzSink(output.file, {}, members, Spill(None)).finish(1)


def add_encoding(members: Callable[[], WholeMembers], folder: ShardFolder) -> None:
    if not folder.has_encoding():
        with AtomicFile(folder.path(folder.encoding)) as output:
            write_encoding(members(), output)
            output.commit()
        folder.note_encoding()


def read_model(archive: "Archive") -> Model:
    encoding = read_encoding(archive)
    if PAIRS_JSON in encoding.state:
        advice = Advice("it goes with `interactions`, and `load` opens it")
        raise InputError(
            "is a user x item matrix, which has ids and no encoding of rows", archive.location, advice=advice
        )
    with archive.errors():
        try:
            return restored_model(*encoding)
        except (SpecError, KeyError, TypeError) as error:
            raise ValueError(f"its encoding is not sound ({error})") from None
