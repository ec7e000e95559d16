"""What scikit-learn's `TfidfTransformer` does to a vectorizer's counts, in fewer passes and to the same last bit."""

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer

from ..core.csr import Matrix, count_codes
from ..core.parallel import parallel_map, pool_size
from ..core.terms import inverse_frequencies, weigh
from .threads import threads_for

_ENTRIES_IN_A_BATCH = 1 << 18


def fit_weights(transformer: TfidfTransformer, counts: Matrix) -> None:
    if not (_is_usual(transformer, counts) and transformer.use_idf and transformer.smooth_idf):
        transformer.fit(counts)
        return
    rows, width = counts.shape
    transformer.n_features_in_ = width
    transformer.idf_ = inverse_frequencies(count_codes(counts.indices, width), rows)


def weighted(transformer: TfidfTransformer, counts: Matrix) -> Matrix:
    """It overwrites the counts."""
    idf = getattr(transformer, "idf_", None)
    width = counts.shape[1]
    if not (
        _is_usual(transformer, counts)
        and transformer.norm == "l2"
        and type(idf) is np.ndarray
        and (idf.dtype, idf.shape, idf.flags.c_contiguous) == (np.float64, (width,), True)
        and getattr(transformer, "n_features_in_", width) == width
    ):
        return transformer.transform(counts, copy=False)
    pointers = counts.indptr.astype(np.int64)
    batches = min(len(counts.data) // _ENTRIES_IN_A_BATCH + 1, counts.shape[0])

    def weigh_batch(number: int) -> bool:
        own = pointers[counts.shape[0] * number // batches : counts.shape[0] * (number + 1) // batches + 1]
        values = counts.data[own[0] : own[-1]]
        if transformer.sublinear_tf:
            np.log(values, out=values)
            values += 1
        weigh(own, counts.indices, counts.data, idf)
        return bool(np.isfinite(values).all())

    with threads_for(batches):
        if not all(parallel_map(weigh_batch, range(batches), pool_size())):
            raise ValueError("Input contains NaN or infinity, which comes from `idf_`.")
    return counts


def _is_usual(transformer: TfidfTransformer, counts: Matrix) -> bool:
    """scikit-learn refuses a matrix without rows."""
    has_usual_types = counts.dtype == np.float64 and counts.indices.dtype == np.int32
    return type(transformer) is TfidfTransformer and has_usual_types and counts.shape[0] > 0
