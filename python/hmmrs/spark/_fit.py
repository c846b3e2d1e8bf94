"""Baum-Welch over a data frame of sequences: E-steps on the executors, M-steps on the driver."""

import pickle
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, StringType

from .._core import models as core
from ..emissions import Categorical
from ..learning import Fit
from ..learning import fit as fit_locally
from ..learning.fitting import starting_model
from ..learning.settings import Loop, given_model
from ..models import HMM
from ..sequences import Batch

# The steps that the driver takes in order to search for a start.
_SAMPLE_STEPS = 200_000


def _sequences(column: Any) -> Batch:
    """An Arrow column of texts, lists, or lists of lists. A null sequence is an empty one."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return Batch(column.fill_null("").to_pylist())
    steps = column.flatten()
    if hasattr(steps, "value_lengths"):
        widths = steps.value_lengths().unique().to_pylist()
        if len(widths) != 1 or widths[0] is None:
            return Batch(steps.to_pylist(), column.value_lengths().fill_null(0).to_numpy())
        values = steps.flatten().to_numpy(zero_copy_only=False).reshape(len(steps), widths[0])
    else:
        values = steps.to_numpy(zero_copy_only=False)
    return Batch(values, column.value_lengths().fill_null(0).to_numpy())


def _arguments(table: Any) -> dict[str, Any]:
    """The data in an Arrow record batch, as arguments of the local ``fit``."""
    arguments: dict[str, Any] = {"x": _sequences(table["x"])}
    if "weights" in table.schema.names:
        arguments["weights"] = table["weights"].to_numpy(zero_copy_only=False)
    return arguments


def _count(model: HMM, tables: Iterable[Any]) -> Iterator[Any]:
    """One partition's counts, or the error that stopped them, which the driver raises."""
    try:
        outcome: Any = sum(
            model.expected_counts(**_arguments(table)) for table in tables if len(table)
        )
    except (ValueError, TypeError) as error:
        outcome = error
    yield pa.record_batch([[pickle.dumps(outcome)]], ["outcome"])


def _expect(frame: DataFrame, like: HMM, native: core.Model) -> core.Counts:
    model = like._with(native)
    total = model.expected_counts([])
    for index, row in enumerate(
        frame.mapInArrow(partial(_count, model), "outcome binary").collect()
    ):
        outcome = pickle.loads(row.outcome)
        if isinstance(outcome, Exception):
            raise type(outcome)(f"in partition {index}: {outcome}")
        total = outcome + total
    return total


def _collect(frame: DataFrame) -> dict[str, Any]:
    batches = frame.toArrow().combine_chunks().to_batches()
    return _arguments(batches[0]) if batches else {"x": []}


def _symbol_options(frame: DataFrame, is_text: bool) -> dict[str, Any]:
    """What a Categorical must know of all the data, since a sample may lack a rare symbol."""
    steps = sql.split("x", "") if is_text else sql.col("x")
    found = frame.select(sql.explode(steps).alias("symbol")).dropna().distinct().collect()
    symbols = sorted(row.symbol for row in found if not (is_text and row.symbol == ""))
    template = Categorical.template(symbols, 1)
    return {"symbols": template.symbols, "n_symbols": template.probs.shape[1]}


def fit(
    frame: DataFrame,
    column: str,
    n_states: int | None = None,
    family: Any = None,
    *,
    init: HMM | None = None,
    weights: str | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Fit:
    """Fit a model to a data frame with one sequence in each row, as ``hmmrs.fit`` would.

    ``column`` holds arrays of numbers or symbols, arrays of arrays for several features, or texts.
    ``weights`` names a column of sequence weights. The other options are those of ``hmmrs.fit``,
    apart from ``labels``.

    With ``init``, every iteration runs on the executors. Without it, the restarts run on the
    driver, on a sample of about 200,000 steps; data that is no larger is simply fitted there.
    """
    names = {"x": column} if weights is None else {"x": column, "weights": weights}
    frame = frame.select(*(frame[source].alias(name) for name, source in names.items()))
    kind = frame.schema["x"].dataType
    if not isinstance(kind, ArrayType | StringType):
        raise TypeError(
            f"column {column!r} must hold one sequence in each row, not {kind.simpleString()}"
        )
    if "labels" in options:
        raise TypeError("spark.fit takes no labels; add up expected_counts(x, labels=...) instead")
    # A checkpoint is cached like `persist`, but never shares or releases the caller's own cache.
    frame = frame.localCheckpoint()
    states = options.pop("states", None)
    if init is None:
        is_text = isinstance(kind, StringType)
        size = sql.length("x") if is_text else sql.array_size("x")
        steps, rows = frame.select(sql.sum(size), sql.count("x")).collect()[0]
        if (steps or 0) <= _SAMPLE_STEPS:
            return fit_locally(
                **_collect(frame),
                n_states=n_states,
                family=family,
                states=states,
                progress=progress,
                **options,
            )
        if family is Categorical and not options.keys() & {"symbols", "n_symbols"}:
            options |= _symbol_options(frame, is_text)
        # Of very long sequences, only the beginnings are taken.
        sample = frame.sample(min(1.0, max(_SAMPLE_STEPS / steps, 20 / rows)), seed=0)
        sample = sample.withColumn(
            "x", (sql.substring if is_text else sql.slice)("x", 1, _SAMPLE_STEPS // min(rows, 10))
        )
        model = starting_model(
            **_collect(sample), n_states=n_states, family=family, states=states, **options
        )
        loop = Loop.taken_from(options)
    else:
        loop = Loop.taken_from(options)
        model = given_model(init, n_states, family, states, loop, options)
    with loop.reporting(progress):
        return Fit._of(
            core.fit_elsewhere(partial(_expect, frame, model), model._native, loop), model
        )
