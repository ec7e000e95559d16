"""A column for each name in a list such as `sport:0.9|news:2`, or in a map, which holds its number."""

import math

from ...core.ragged import Ragged
from .lists import ListFeature


class Weighted(ListFeature):
    is_weighted = True
    largest_value = math.inf

    def merged(self, columns: Ragged) -> Ragged:
        return self.added_up(columns)


FEATURE = Weighted
