"""What a launch leaves out, and what it keeps for the next."""

import subprocess
import sys

import pytest

from firesteel._bytecode import cache


def test_pandas_is_imported_only_once_it_is_used(tmp_path):
    (tmp_path / "job.py").write_text("""if True:
        import sys
        import firesteel

        spark = firesteel.session()
        from pyspark.sql import functions as F

        print(spark.range(1).select(F.udf(lambda n: n + 1, "long")("id")).first()[0], "pandas" in sys.modules)
        import pandas as pd

        frame = pd.DataFrame({"at": pd.to_datetime(["2024-02-29"]), "for": pd.to_timedelta([3], "s"), "n": [7]})
        print(*spark.createDataFrame(frame).toPandas().iloc[0])
    """)
    printed = subprocess.check_output([sys.executable, tmp_path / "job.py"], text=True)
    assert printed == "1 False\n2024-02-29 00:00:00 0 days 00:00:03 7\n"


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "shipped")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path


def test_text_is_made_again_only_when_its_inputs_change(folders):
    found = [cache.cached("x", inputs, lambda text=text: text) for inputs, text in [(1, "é\r\n"), (1, "b"), (2, "c")]]
    assert found == ["é\r\n", "é\r\n", "c"] and not (folders / "shipped").exists()


def test_shipped_text_needs_nowhere_to_write(folders):
    (folders / "home").write_text("not a folder")
    cache.cached("x", 1, lambda: "shipped", ship=True)
    assert [cache.cached("x", inputs, lambda: "made") for inputs in (1, 2)] == ["shipped", "made"]
