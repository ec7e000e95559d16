"""A slow, plain user x item matrix, made with pandas."""

import numpy as np
import pandas as pd
import scipy.sparse

from ..oracle import in_order
from ..support import assert_same_matrix


def pairs_of(events, value, duplicates, holdout_time, holdout_after):
    """A row for each pair, with its value and the time and position of its latest event."""
    events = events.assign(
        value=events[value].astype(float) if value else 1.0,
        time=events[holdout_time].astype(float) if holdout_time else 0.0,
        position=range(len(events)),
    )
    events["period"] = np.searchsorted(holdout_after, events.time, "right")
    events = events[events.period == events.groupby(["user", "item"]).period.transform("min")]
    groups = events.sort_values(["time", "position"]).groupby(["user", "item"], as_index=False)
    return groups.agg({"value": duplicates or "sum", "time": "last", "position": "last", "period": "last"})


def core_of(pairs, min_user, min_item):
    while True:
        has_enough = pairs.user.map(pairs.user.value_counts()) >= min_user
        has_enough &= pairs.item.map(pairs.item.value_counts()) >= min_item
        if has_enough.all():
            return pairs
        pairs = pairs[has_enough]


def ids_of(seen, staying, earlier):
    new = set(staying) - set(earlier)
    return [*earlier, *(each for each in in_order(set(seen)) if each in new)]


def interactions(
    events,
    value=None,
    duplicates=None,
    min_user=1,
    min_item=1,
    holdout_last=(),
    holdout_after=(),
    holdout_time=None,
    like=((), ()),
    grow=False,
):
    """The matrices, the users and the items, or None if an output would have no pair. `like` has the earlier ids."""
    holdout_last, holdout_after = np.atleast_1d(holdout_last), np.atleast_1d(holdout_after)
    if len(like[0]) and not grow:
        events = events[events.user.isin(like[0]) & events.item.isin(like[1])]
    pairs = core_of(pairs_of(events, value, duplicates, holdout_time, holdout_after), min_user, min_item)
    users = ids_of(events.user, pairs.user, like[0])
    items = ids_of(events.item, pairs.item, like[1])
    outputs = [pairs[pairs.period == period] for period in range(len(holdout_after) + 1)]
    for count in holdout_last[::-1]:
        by_user = outputs[0].sort_values(["time", "position"]).groupby("user")
        is_held = (by_user.cumcount(ascending=False) < count) & (by_user.item.transform("size") > count)
        outputs[:1] = [pairs.loc[is_held.index[~is_held]], pairs.loc[is_held.index[is_held]]]
    if any(output.empty for output in outputs):
        return None
    places = [(pd.Index(users).get_indexer(own.user), pd.Index(items).get_indexer(own.item)) for own in outputs]
    shape = len(users), len(items)
    matrices = [scipy.sparse.csr_matrix((own.value, at), shape) for own, at in zip(outputs, places, strict=True)]
    return matrices, users, items


def assert_as_expected(found, expected):
    matrices, users, items = expected
    for data, matrix in zip(found if isinstance(found, tuple) else [found], matrices, strict=True):
        assert_same_matrix(data.X, matrix)
        assert (data.user_ids.tolist(), data.item_ids.tolist()) == (users, items)
    are_exact = all((matrix.data.astype(np.float32) == matrix.data).all() for matrix in matrices)
    assert data.X.dtype == (np.float32 if are_exact else np.float64)
    assert data.X.indices.dtype == np.int32
