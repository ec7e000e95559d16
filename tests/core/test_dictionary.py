"""The hash tables that give cells their codes."""

import subprocess
import sys

import numpy as np
import pytest

from fastsparse import InputError
from fastsparse.core import dictionary
from fastsparse.core.cells import Integers, Texts
from fastsparse.core.dictionary import Dictionary
from fastsparse.core.parallel import parallel_map


def longest_run(values):
    """Of occupied slots in a table of these values: the most that one lookup can cost."""
    table = Dictionary()
    assert table.add(Texts.of(values)).tolist() == list(range(len(values)))
    return np.diff(np.flatnonzero(table._tables._snapshot.tables[0].slots[1::2] == 0)).max()


@pytest.mark.parametrize(
    "craft",
    [
        lambda n: "\0" * 16 + f"{n:08}" + "\0" * 16,  # zero words, which wipe out an unkeyed product
        lambda n: f"{n:08}" + "\0" * 40,
        lambda n: "same head " * 4 + str(n) + " same tail" * 4,
        lambda n: "".join("Aa" if n >> bit & 1 else "BB" for bit in range(16)),  # equal under h * 31 + byte
        lambda n: "".join("x" * 8 if n >> bit & 1 else "y" * 8 for bit in range(16)),  # the same words, reordered
        lambda n: "12345678" + "".join(chr(48 + (n >> shift & 63)) for shift in (0, 6, 12)),
    ],
)
def test_values_crafted_to_collide_spread_out(craft):
    assert longest_run([craft(n) for n in range(30_000)]) < 300


def test_each_process_has_its_own_hash_key():
    from fastsparse.core.dictionary import SEED

    program = "from fastsparse.core.dictionary import SEED; print(SEED)"
    assert int(subprocess.check_output([sys.executable, "-c", program])) != SEED


def test_long_values_with_one_hash_stay_apart(monkeypatch):
    # With a known seed, a word that equals it zeroes the product that would have told these apart.
    monkeypatch.setattr(dictionary, "SEED", int.from_bytes(b"the seed", "little"))
    values = Texts.of(f"{number:020}the seed" for number in range(300))
    table = dictionary.Dictionary()
    assert table.add(values).tolist() == table.find(values).tolist() == list(range(300))
    assert len(set(table.integers().tolist())) == 1


def test_the_limit_on_distinct_values(monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_VALUES", 100)
    with pytest.raises(InputError, match="more than 100 distinct values; encode it with --hash"):
        dictionary.Dictionary().add(Integers(np.arange(10_000)))


def test_threads_that_insert_into_the_same_tables_agree_on_the_codes():
    rng = np.random.default_rng(0)
    spellings = ["{}", "k{}", "a long value, number {}"]
    batches = [[[form.format(n) for n in rng.integers(0, 40_000, 3_000)] for form in spellings] for _ in range(24)]
    tables = dictionary.Dictionaries(3)

    def encode(batch):
        codes = np.empty((3, 3_000), np.int32)
        tables.encode_cells(list(enumerate(map(Texts.of, batch))), codes)
        return codes

    all_codes = parallel_map(encode, batches, 4)
    for number in range(3):
        values = tables.values(number).tolist()
        assert len(set(values)) == len(values)
        assert all(
            [values[c] for c in codes[number]] == batch[number] for batch, codes in zip(batches, all_codes, strict=True)
        )


def test_ids_that_index_an_array_stay_apart_from_their_look_alikes():
    ids = [str(number) for number in range(4_000)]
    others = ["007", "07", "00", "", " 7", "7 ", "-7", "+7", "7\0", "\x007", "G", "1:", "1/", "'", "12345678", "9" * 30]
    table = Dictionary()
    table.add(Texts.of(ids))
    assert len(table._tables._snapshot.tables[0].ids)
    assert set(table.find(Texts.of(others + ids)).tolist()[: len(others)]) == {-1}
    assert set(table.find(Integers(np.arange(4_000))).tolist()) == {-1}
    table.add(Texts.of(others * 200))
    assert table.find(Texts.of(ids + others)).tolist() == list(range(len(ids + others)))


def test_integers_beyond_the_array_of_ids():
    numbers = np.concatenate([np.arange(4_000), [-1, -4_000, 2**31, 2**32 + 5, 2**62, -(2**62)]])
    table = Dictionary()
    table.add(Integers(numbers[:4_000]))
    assert len(table._tables._snapshot.tables[0].ids)
    assert table.add(Integers(numbers)).tolist() == table.find(Integers(numbers)).tolist() == list(range(len(numbers)))
