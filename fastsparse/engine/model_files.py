"""Models in files: where `model.stored` and `store.format` meet."""

from typing import TYPE_CHECKING

from ..errors import SpecError
from ..files.atomic import AtomicFile, writing_errors
from ..model.model import Model
from ..model.stored import restored_model, stored_spec, stored_state
from ..scan.spill import Spill
from ..store.format import StoredEncoding, encoding_members, read_encoding
from ..store.npz_sink import NpzSink, WholeMembers
from ..store.shards import ShardFolder

if TYPE_CHECKING:
    from ..store.archive import Archive


def stored_encoding(model: Model) -> StoredEncoding:
    return StoredEncoding(stored_spec(model), stored_state(model))


def model_members(model: Model) -> WholeMembers:
    return encoding_members(stored_encoding(model), model.label.classes() if model.label else None)


def write_model(model: Model, output: AtomicFile) -> None:
    with writing_errors(output.location):
        NpzSink(output.file, {}, model_members(model), Spill(None)).finish(1)


def add_model(model: Model, folder: ShardFolder) -> None:
    if not folder.has_encoding():
        with AtomicFile(folder.path(folder.encoding)) as output:
            write_model(model, output)
            output.commit()
        folder.note_encoding()


def read_model(archive: "Archive") -> Model:
    encoding = read_encoding(archive)
    with archive.errors():
        try:
            return restored_model(*encoding)
        except (SpecError, KeyError, TypeError) as error:
            raise ValueError(f"its encoding is not sound ({error})") from None
