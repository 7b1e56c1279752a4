"""Preprocesses images once, caches the tensors, and trains on them for several epochs.

    spark-submit --jars firesteel-spark4_2.13-0.3.0.jar \\
      --conf spark.serializer=dev.firesteel.FiresteelSerializer \\
      --conf spark.firesteel.profile=dgx examples/training_epochs.py

The images are synthetic and the model is a logistic regression in NumPy, so that it runs anywhere.
A GPU framework would take the same arrays in `gradient`.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pyspark import StorageLevel
from pyspark.sql import SparkSession

BATCHES, BATCH_SIZE, SIDE, EPOCHS = 32, 256, 32, 5

Tensor = NDArray[np.float32]
Batch = tuple[Tensor, Tensor]


def preprocess(seed: int) -> Batch:
    """Stands for decoding and augmenting: a batch of normalised images, and their labels."""
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=BATCH_SIZE)
    images = random.integers(200, size=(BATCH_SIZE, SIDE * 4, SIDE * 4), dtype=np.uint8)
    images[labels == 1, : SIDE * 2] += 8
    small = images.reshape(BATCH_SIZE, SIDE, 4, SIDE, 4).mean(axis=(2, 4)).reshape(BATCH_SIZE, -1)
    normalised = (small - small.mean(axis=0)) / small.std(axis=0)
    return normalised.astype(np.float32), labels.astype(np.float32)


def gradient(weights: Tensor, batches: Iterable[Batch]) -> Iterator[tuple[Tensor, int]]:
    """For each batch, the gradient of its loss and how many labels the model has right."""
    for images, labels in batches:
        predicted = 1 / (1 + np.exp(-images @ weights))
        yield images.T @ (predicted - labels), int(((predicted > 0.5) == labels).sum())


def main() -> None:
    spark = SparkSession.builder.appName("Training epochs").getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    # Other jobs of this application cannot evict the tensors.
    spark.sparkContext.setLocalProperty("spark.firesteel.priority", "pinned")
    tensors = spark.sparkContext.parallelize(range(BATCHES), 4).map(preprocess)
    tensors.persist(StorageLevel.OFF_HEAP)

    examples = BATCHES * BATCH_SIZE
    weights = np.zeros(SIDE * SIDE, dtype=np.float32)
    for epoch in range(1, EPOCHS + 1):
        start = time.perf_counter()
        results = tensors.mapPartitions(partial(gradient, weights)).collect()
        weights = weights - 0.1 * sum(step for step, _ in results) / examples
        accuracy = sum(right for _, right in results) / examples
        print(f"Epoch {epoch}: {accuracy:.0%} right, in {time.perf_counter() - start:.2f} s")
    spark.stop()


if __name__ == "__main__":
    main()
