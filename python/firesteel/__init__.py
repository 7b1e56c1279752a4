"""Turns Firesteel on, shows what each Spark cache earns, and manages how long caches live.

Importing it also lets the report name the Python line that made each cache, and lets `toPandas`,
`toArrow` and `mapInArrow` take Arrow batches straight from a cache.
"""

from firesteel import _arrow, _call_sites, _decimals, _jvm, _schemas
from firesteel._advice import Advice, advise
from firesteel._configure import configure
from firesteel._files import forget, warm
from firesteel._levels import (
    MEMORY_AND_DISK_SER,
    MEMORY_AND_DISK_SER_2,
    MEMORY_ONLY_SER,
    MEMORY_ONLY_SER_2,
)
from firesteel._lifecycle import cached, keep_last, release, release_after, releasing
from firesteel._pure import pure
from firesteel._report import Report, report

__all__ = [
    "MEMORY_AND_DISK_SER",
    "MEMORY_AND_DISK_SER_2",
    "MEMORY_ONLY_SER",
    "MEMORY_ONLY_SER_2",
    "Advice",
    "Report",
    "advise",
    "cached",
    "configure",
    "forget",
    "keep_last",
    "pure",
    "release",
    "release_after",
    "releasing",
    "report",
    "warm",
]

# A client of Spark Connect alone has none of the classes that these wrap.
if _jvm.first_found("SparkContext", "pyspark"):
    _call_sites.install()
    _arrow.install()
    _decimals.install()
    _schemas.install()
