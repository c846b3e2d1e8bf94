import pytest

import hmmrs
import hmmrs.spark

TEXTS = ["研究生命的起源", None, "", "他在图书馆看Blue Kettle的书"] * 50


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(list(enumerate(TEXTS)), "id long, text string").repartition(4)


def column(frame, name):
    return [row[name] for row in sorted(frame.collect())]


def test_the_embedded_model(frame):
    result = hmmrs.spark.cut(frame, "text")
    assert result.dtypes == [*frame.dtypes, ("words", "array<string>")]
    assert column(result, "words") == hmmrs.Segmenter().cut_batch(TEXTS)


def test_a_segmenter_reaches_the_executors(frame):
    seg = hmmrs.Segmenter().with_words({"blue kettle": None, "生命的": 9000})
    result = hmmrs.spark.cut(frame, "text", "terms", segmenter=seg, mode="search")
    assert column(result, "terms") == seg.cut_batch(TEXTS, mode="search")


def test_mistakes_show_before_any_job_runs(frame):
    with pytest.raises(TypeError, match="'id' must hold strings, not bigint"):
        hmmrs.spark.cut(frame, "id")
    with pytest.raises(ValueError, match="mode must be"):
        hmmrs.spark.cut(frame, "text", mode="fast")
