"""Where the DataFrames of classic PySpark and Spark Connect give different answers, a script gets the classic ones."""

from collections.abc import Iterator
from typing import Any

from pyspark.sql.connect import functions
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import NAFill

_fillna, _dropna = DataFrame.fillna, DataFrame.dropna


class JsonTexts(DataFrame):
    """Gives strings, like the RDD that `toJSON` makes."""

    def collect(self) -> list[Any]:
        return [text for (text,) in super().collect()]

    def take(self, num: int) -> list[Any]:
        return [text for (text,) in self.limit(num).collect()]

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        return iter(self.collect())


def toJSON(frame: DataFrame, use_unicode: bool = True) -> JsonTexts:
    texts: Any = frame.select(functions.to_json(functions.struct("*")).alias("value"))
    return JsonTexts(texts._plan, frame._session)


def fillna(frame: DataFrame, value: Any, subset: Any = None) -> Any:
    filled = _fillna(frame, value, subset)
    if isinstance(value, dict):
        # One column and one value would be taken for a `subset`, which skips a column of another type.
        twice = NAFill(frame._plan, cols=[*value] * 2, values=[*value.values()] * 2)
        return DataFrame(twice, frame._session) if len(value) == 1 else filled
    return frame if subset in ([], ()) else filled


def dropna(frame: DataFrame, how: str = "any", thresh: int | None = None, subset: Any = None) -> Any:
    if subset not in ([], ()):
        return _dropna(frame, how, thresh, subset)
    needed = int(how == "all") if thresh is None else thresh
    return frame.limit(0) if needed > 0 else frame


REPLACEMENTS = [(DataFrame, method.__name__, method) for method in (toJSON, fillna, dropna)]
