"""Numbers the runs of words in a sequence alphabetically, without hashing or comparing their text.

The sequence has each word's alphabetical rank, counted from 1, and ROW_END after each row. A place is an index into it.
"""

from .runtime.calling import kernel
from .runtime.primitives import Bytes, Codes, Ints, choose, prefetch
from .terms import SPACE
from .words import copy

ROW_END = 0
LENGTH_BITS = 8  # a run is its first place, and below that its length in so many bits
LENGTH_MASK = (1 << LENGTH_BITS) - 1
AHEAD = 32


@kernel
def write_sequence(pointers: Ints, codes: Codes, ranks: Codes, sequence: Codes) -> int:
    for row in range(len(pointers) - 1):
        for at in range(pointers[row], pointers[row + 1]):
            sequence[at + row] = ranks[codes[at]] + 1
        sequence[pointers[row + 1] + row] = ROW_END
    return 0


@kernel
def sort_by_word_before(sequence: Codes, places: Ints, cursors: Ints, out: Ints) -> int:
    """From places in the order of their next n words, lists the places before those in the order of their next n + 1.

    `cursors` says where the places of each word start in `out`. The last place counts as the one before the first.
    """
    for index in range(len(places)):
        prefetch(sequence, places[min(index + 2 * AHEAD, len(places) - 1)] - 1)
        prefetch(out, cursors[sequence[max(places[min(index + AHEAD, len(places) - 1)] - 1, 0)]])
        place = choose(places[index] == 0, len(sequence), places[index]) - 1
        word = sequence[place]
        out[cursors[word]] = place
        cursors[word] += 1
    return 0


@kernel
def number_runs(sequence: Codes, places: Ints, shortest: int, longest: int, numbers: Codes, runs: Ints) -> int:
    """Lists the distinct runs in alphabetical order, and returns how many there are.

    The places are in the order of their next `longest` words. `numbers` has a field for each place and length, which
    gets the number of that run unless the row ends too soon.
    """
    lengths = longest - shortest + 1
    found = 0
    previous = len(sequence) - 1
    for index in range(len(places)):
        coming = places[min(index + AHEAD, len(places) - 1)]
        prefetch(sequence, coming)
        prefetch(numbers, coming * lengths)
        place = places[index]
        is_new = False
        for length in range(1, longest + 1):
            word = sequence[place + length - 1]
            if word == ROW_END:
                break
            is_new = is_new or word != sequence[previous + length - 1]
            if length >= shortest:
                field = length - shortest
                runs[found] = place << LENGTH_BITS | length
                numbers[place * lengths + field] = choose(is_new, found, numbers[previous * lengths + field])
                found += is_new
        previous = place
    return found


@kernel
def list_numbers(pointers: Ints, numbers: Codes, shortest: int, longest: int, out: Codes) -> int:
    """Lists the numbers of each row's runs, the shorter ones first. The pointers to words become pointers to those."""
    lengths = longest - shortest + 1
    found = 0
    first = 0
    for row in range(len(pointers) - 1):
        last = pointers[row + 1]
        for length in range(shortest, longest + 1):
            for place in range(first + row, last + row - length + 1):
                out[found] = numbers[place * lengths + length - shortest]
                found += 1
        pointers[row + 1] = found
        first = last
    return found


@kernel
def spell_runs(sequence: Codes, runs: Ints, words: Bytes, offsets: Ints, joint: int, out: Bytes) -> int:
    """Writes each run and then the joint. Returns the size of that, and with an empty `out` does no more."""
    size = 0
    for index in range(len(runs)):
        prefetch(sequence, runs[min(index + 2 * AHEAD, len(runs) - 1)] >> LENGTH_BITS)
        coming = runs[min(index + AHEAD, len(runs) - 1)] >> LENGTH_BITS
        prefetch(offsets, sequence[coming])
        prefetch(offsets, sequence[coming + 1])
        first = runs[index] >> LENGTH_BITS
        end = first + (runs[index] & LENGTH_MASK)
        for place in range(first, end):
            word = sequence[place]
            if len(out):
                after = copy(words, offsets[word - 1], offsets[word], out, size)
                out[after] = choose(place + 1 < end, SPACE, joint)
            size += offsets[word] - offsets[word - 1] + 1
    return size
