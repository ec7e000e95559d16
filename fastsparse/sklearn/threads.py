"""How many threads the vectorizers use."""

from contextlib import AbstractContextManager, nullcontext

from ..core.parallel import thread_pool
from .internals import openmp_threads

THREADED_BATCHES = 3  # fewer do not pay for starting threads


def threads_for(batches: int) -> AbstractContextManager[object]:
    """Within it `pool_size` is what scikit-learn's own code may use, which joblib lowers in its workers."""
    return thread_pool(min(openmp_threads(), batches)) if batches >= THREADED_BATCHES else nullcontext()
