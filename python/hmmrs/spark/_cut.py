"""Segmenting a column of a data frame."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.functions import arrow_udf
from pyspark.sql.types import ArrayType, StringType

from ..text import Mode, Segmenter


def cut(
    frame: DataFrame,
    column: str,
    output: str = "words",
    *,
    segmenter: Segmenter | None = None,
    mode: Mode = "default",
) -> DataFrame:
    """``frame`` with a column ``output`` that holds the words of ``column``. Nulls stay null.

    The text goes through Arrow, so no Python object is made for any row or word. A ``segmenter`` is
    broadcast, so each executor fetches it once; by default each uses its own embedded model.
    """
    found = frame.select(frame[column]).schema[0].dataType
    if not isinstance(found, StringType):
        raise TypeError(f"column {column!r} must hold strings, not {found.simpleString()}")
    if not isinstance(segmenter, Segmenter | None):
        raise TypeError(f"segmenter must be a Segmenter, not {type(segmenter).__name__}")
    # A wrong mode should fail here, not later on an executor.
    (segmenter or Segmenter()).cut("", mode)
    shared = segmenter and frame.sparkSession.sparkContext.broadcast(segmenter)

    def words(texts: pa.Array) -> pa.Array:
        tokens = (shared.value if shared else Segmenter()).cut_arrow(texts, mode)
        return tokens.cast(pa.list_(pa.string()))

    return frame.withColumn(output, arrow_udf(words, ArrayType(StringType()))(frame[column]))
