"""Predicts which films a user will like, from a raw MovieLens download, and scores that on held-out ratings.

usage: python scripts/train_movielens.py FOLDER [--stream]

FOLDER is the unzipped download: ml-1m, or one of those that come as CSV, such as ml-latest-small or ml-25m.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import roc_auc_score

import fastsparse

PRESETS = {"ratings.csv": "ml-latest", "ratings.dat": "ml-1m"}
LIKED = 4  # stars, or more
BATCH, EPOCHS = 65_536, 5


def encode(download: Path, work: Path, seed: int) -> tuple[fastsparse.Dataset, fastsparse.Dataset]:
    for name, preset in PRESETS.items():
        if (download / name).is_file():
            split = {"holdout": 0.2, "holdout_output": work / "test.npz", "seed": seed}
            return fastsparse.build(download / name, output=work / "train.npz", preset=preset, **split)
    sys.exit(f"{download} has no {' or '.join(PRESETS)}; give the unzipped MovieLens folder")


def fit_in_memory(train: fastsparse.Dataset) -> LogisticRegression:
    return LogisticRegression(C=0.3, max_iter=1000).fit(train.X, train.y >= LIKED)


def fit_in_batches(train: fastsparse.Dataset, seed: int) -> SGDClassifier:
    model = SGDClassifier("log_loss", alpha=3 / len(train), learning_rate="constant", eta0=0.02, random_state=seed)
    for epoch in range(EPOCHS):
        for X, y in train.batches(BATCH, shuffle=True, seed=seed + epoch):
            model.partial_fit(X, y >= LIKED, classes=[False, True])
    return model


def train_and_score(folder: Path, work: Path, stream: bool, seed: int) -> None:
    try:
        train, test = encode(folder, work, seed)
    except fastsparse.FastsparseError as error:
        sys.exit(str(error))
    print(f"{len(train):,} training rows, {len(test):,} held out, {train.shape[1]:,} columns")
    model = fit_in_batches(train, seed) if stream else fit_in_memory(train)
    scores = np.concatenate([model.decision_function(X) for X, _ in test.batches(BATCH)])
    liked = test.y >= LIKED
    guess = np.mean(liked == (np.mean(train.y >= LIKED) > 0.5))
    print(f"held-out AUC: {roc_auc_score(liked, scores):.3f}")
    print(f"held-out accuracy: {np.mean((scores > 0) == liked):.3f} (the commoner answer alone: {guess:.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the unzipped download")
    parser.add_argument("--stream", action="store_true", help="train on batches, never holding the whole matrix")
    parser.add_argument("--seed", type=int, default=0, help="of the split and the shuffles")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        train_and_score(args.folder, Path(work), args.stream, args.seed)


if __name__ == "__main__":
    main()
