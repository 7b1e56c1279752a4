"""Seeded column types, and values for them. To test another type, add it to `flat_types`."""

import datetime
from decimal import Decimal

from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import types as T

TEXTS = ["", "a", "A", "ab", "a ", "é", "É", "\0", "😀", "x" * 31 + "y", "x" * 40]
DOUBLES = [float("nan"), -0.0, 0.0, float("inf"), float("-inf"), 0.25, -1.5, 3.0]


def flat_types(spark):
    """Each type with its values. They are few and extreme, so that groups and bounds collide."""

    def whole(bits):
        return [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, -1, 0, 1, 2, 3]

    def decimals(precision, scale):
        texts = ["9" * precision, "-" + "9" * precision, "0", "1", "-7", "9" * (precision // 2)]
        return T.DecimalType(precision, scale), [Decimal(f"{text}e-{scale}") for text in texts]

    times = [datetime.datetime(year, 3, 4, 5, 6, 7, 8) for year in (1950, 2000, 2001, 2200)]
    types = [
        (T.BooleanType(), [True, False]),
        (T.ByteType(), whole(8)),
        (T.ShortType(), whole(16)),
        (T.IntegerType(), whole(32)),
        (T.LongType(), whole(64)),
        (T.FloatType(), DOUBLES),
        (T.DoubleType(), DOUBLES),
        (T.StringType(), TEXTS),
        (T.BinaryType(), [bytearray(text.encode()) for text in TEXTS]),
        (T.DateType(), [time.date() for time in times]),
        (T.TimestampType(), times),
        (T.TimestampNTZType(), times),
        (T.DayTimeIntervalType(), [datetime.timedelta(hours=hours) for hours in (-1, 0, 50)]),
        *(decimals(*size) for size in [(9, 2), (18, 0), (19, 4), (38, 10)]),
    ]
    if spark.version >= "4":
        types += [(T.StringType(name), TEXTS) for name in ("UTF8_LCASE", "UNICODE_CI")]
    return dict(types)


class Table:
    """A unique `id`, and columns `c0`, `c1`, ... of any type."""

    def __init__(self, spark, random):
        self.random = random
        self.values = flat_types(spark)
        self.null_share = random.choice([0, 0.1, 0.5, 0.5, 0.9])
        types = [self.any_type(random.choice([0, 1, 1, 2, 3])) for _ in range(random.randint(2, 6))]
        columns = [T.StructField(f"c{index}", kind) for index, kind in enumerate(types)]
        self.schema = T.StructType([T.StructField("id", T.LongType(), False), *columns])
        self.rows = [
            (number, *map(self.value, types)) for number in range(random.choice([1, 30, 100, 300]))
        ]

    def flat_type(self):
        return self.random.choice([*self.values, *[T.LongType(), T.StringType()] * 3])

    def any_type(self, depth):
        random = self.random
        if random.random() < 0.12:
            return random.choice([T.NullType(), VectorUDT()])
        if depth == 0:
            return self.flat_type()
        return random.choice(
            [
                lambda: T.ArrayType(self.any_type(depth - 1)),
                lambda: T.MapType(
                    random.choice([T.StringType(), T.IntegerType()]), self.any_type(depth - 1)
                ),
                lambda: T.StructType(
                    [
                        T.StructField(f"f{index}", self.any_type(depth - 1))
                        for index in range(random.randint(1, 3))
                    ]
                ),
            ]
        )()

    def value(self, kind):
        random = self.random
        if isinstance(kind, T.NullType) or random.random() < self.null_share:
            return None
        if isinstance(kind, T.ArrayType):
            return [self.value(kind.elementType) for _ in range(random.randint(0, 3))]
        if isinstance(kind, T.MapType):
            keys = random.sample(self.values[kind.keyType][:4], random.randint(0, 2))
            return {key: self.value(kind.valueType) for key in keys}
        if isinstance(kind, T.StructType):
            return tuple(self.value(field.dataType) for field in kind)
        if isinstance(kind, VectorUDT):
            number = random.choice([0.5, 1.0, 2.0])
            return random.choice([Vectors.dense(number, 1), Vectors.sparse(9, [4], [number])])
        return random.choice(self.values[kind])
