"""Lists, Arrow columns and data frames."""

import gc
import weakref

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from .samples import LINES

ROWS = [*LINES, None] * 400


def expected(seg, rows, mode="default"):
    return [None if row is None else seg.cut(row, mode) for row in rows]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_batch_is_the_same_at_any_number_of_threads(seg, threads, count):
    threads(count)
    rows = [*ROWS, "\n".join(LINES * 500), "茶"]
    assert seg.cut_batch(rows) == expected(seg, rows)
    assert seg.cut_batch(iter(rows), mode="search") == expected(seg, rows, "search")


@pytest.fixture
def collections(seg):
    """An entry for each collection. Like a finaliser, it cuts text in the middle of other calls."""
    found, thresholds = [], gc.get_threshold()
    gc.callbacks.append(lambda phase, info: found.append(seg.cut("研究生命")))
    yield found
    gc.callbacks.pop()
    gc.set_threshold(*thresholds)
    gc.enable()


def test_a_batch_goes_on_through_collections(seg, collections):
    rows = ROWS * 3
    words = seg.cut_batch(rows)
    assert gc.isenabled()
    assert {tuple(inner) for inner in collections} == {("研究", "生命")}
    assert words == expected(seg, rows)
    assert all(gc.is_tracked(row) for row in words if row is not None)


def test_a_collection_can_read_the_lists_of_an_unfinished_batch(seg):
    def read_young_lists(phase, info):
        seen.extend(len(list(young)) for young in gc.get_objects(0) if type(young) is list)

    seen = []
    gc.callbacks.append(read_young_lists)
    try:
        words = seg.cut_batch(ROWS * 3)
    finally:
        gc.callbacks.pop()
    assert len(seen) > len(ROWS)
    assert words == expected(seg, ROWS * 3)


@pytest.mark.parametrize(
    "hold_off", [gc.disable, lambda: gc.set_threshold(0), lambda: gc.set_threshold(10**6)]
)
def test_a_batch_respects_the_settings_of_the_collector(seg, collections, hold_off):
    hold_off()
    is_on = gc.isenabled()
    collections.clear()
    seg.cut_batch(ROWS * 3)
    assert (collections, gc.isenabled()) == ([], is_on)


def test_a_loop_of_batches_lets_old_cycles_be_freed(seg):
    class Job:
        pass

    texts, alive = ["研究生命的起源"] * 10_000, weakref.WeakSet()
    gc.collect()
    for _ in range(200):
        job = Job()
        job.itself, job.words = job, seg.cut_batch(texts)
        alive.add(job)
    assert len(alive) < 150


def test_a_batch_takes_columns_and_their_missing_values(seg):
    for dtype in [object, "str", "string"]:
        assert seg.cut_batch(pd.Series(["绿茶", None], dtype=dtype)) == [["绿茶"], None]
    assert seg.cut_batch([]) == []


def test_a_batch_refuses_a_single_text_and_names_a_bad_row(seg):
    with pytest.raises(TypeError, match="texts must be an iterable of str, not str"):
        seg.cut_batch("绿茶")
    with pytest.raises(TypeError, match=r"texts\[1\] must be a str or None, not int"):
        seg.cut_batch(["绿茶", 5])
    with pytest.raises(TypeError, match="such as one column, not DataFrame"):
        seg.cut_batch(pd.DataFrame({"text": ["绿茶"]}))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize("mode", ["default", "search"])
def test_arrow_whole_sliced_and_chunked(seg, kind, mode):
    array = pa.array(ROWS, kind)
    chunked = pa.chunked_array([array[3:900], array[:0], array[901:]])
    for column in [array, array[5:-2], array[:0], chunked, pa.chunked_array([], kind)]:
        words = seg.cut_arrow(column, mode)
        words.validate(full=True)
        assert isinstance(words, pa.ChunkedArray) == isinstance(column, pa.ChunkedArray)
        assert words.to_pylist() == expected(seg, column.to_pylist(), mode)


@pytest.mark.parametrize("mode", ["default", "search"])
def test_arrow_holds_tokens_of_any_length(seg, mode):
    rows = [f"绿茶{'a' * length}和{' ' * length}茶" for length in [254, 255, 256, 70_000, 1]]
    assert seg.cut_arrow(pa.array(rows), mode).to_pylist() == expected(seg, rows, mode)


def test_arrow_dictionaries_and_all_null_columns(seg):
    assert seg.cut_arrow(pa.array(ROWS).dictionary_encode()).to_pylist() == expected(seg, ROWS)
    assert seg.cut_arrow(pa.nulls(2)).to_pylist() == [None, None]
    assert seg.cut_arrow(pl.Series([None, None])).to_list() == [None, None]
    assert seg.cut_arrow(pd.Series([float("nan")])).isna().all()


@pytest.mark.parametrize("dtype", [object, "str", "category", pd.ArrowDtype(pa.string())], ids=str)
def test_pandas_keeps_its_index(seg, dtype):
    frame = pd.DataFrame({"text": pd.Series(ROWS, dtype=dtype)}).iloc[::-3]
    frame["words"] = seg.cut_arrow(frame["text"])
    assert pa.array(frame["words"]).to_pylist() == expected(seg, ROWS[::-3])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_polars_expressions(seg, dtype):
    frame = pl.DataFrame({"text": pl.Series(ROWS, dtype=dtype)})[2:]
    words = pl.col("text").map_batches(seg.cut_arrow, return_dtype=pl.List(pl.String))
    assert frame.select(words).to_series().to_list() == expected(seg, ROWS[2:])


def test_any_producer_gets_a_column_that_any_consumer_takes(seg):
    class Stream:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array([LINES]).__arrow_c_stream__()

    words = seg.cut_arrow(Stream())
    assert len(words) == len(LINES)
    assert pa.array(words).to_pylist() == pl.Series(words).to_list() == expected(seg, LINES)
    assert pa.chunked_array(words).to_pylist() == expected(seg, LINES)


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        (pa.array([1]), TypeError, "must hold strings, not Int64"),
        (pa.table({"text": ["茶"]}), TypeError, "not a table"),
        (["茶"], TypeError, "use cut_batch"),
        (pa.array([b"tea", b"\xe8\x8c"]).view(pa.string()), ValueError, "row 1 .* not valid UTF-8"),
    ],
    ids=["numbers", "table", "list", "bytes"],
)
def test_other_columns_are_refused(seg, column, error, message):
    with pytest.raises(error, match=message):
        seg.cut_arrow(column)
