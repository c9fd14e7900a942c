"""`firesteel run`, as users call it."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import firesteel

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
COMMAND = [sys.executable, "-m", "firesteel"]
PREAMBLE = """\
import os, sys, time
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
"""


@pytest.fixture
def run(tmp_path):
    def run_job(body, *options, arguments=(), preamble=PREAMBLE, stderr=subprocess.PIPE):
        (tmp_path / "job.py").write_text(preamble + textwrap.dedent(body))
        command = [*COMMAND, "run", *options, "job.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr, text=True)

    return run_job


def test_version_and_help():
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"firesteel {firesteel.__version__}\n"
    assert "--verify" in subprocess.check_output([*COMMAND, "run", "--help"], text=True)


def test_devices_has_a_line_for_each_api():
    lines = subprocess.check_output([*COMMAND, "devices"], text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["cuda", "wgpu"] and all("usable" in line for line in lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--conf", "nothing"], "'nothing' is not KEY=VALUE"),
        (["--py-files", "absent.py"], "no such file: absent.py"),
        (["--report", "out.txt"], "not an .html or .json file"),
        (["--repeat", "2"], "need --verify"),
        (["--verify", "--repeat", "-1"], "'-1' is not a count"),
    ],
)
def test_bad_options_are_refused_before_the_job_starts(run, options, message):
    done = run("print('ran')", *options)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_options_arguments_and_the_exit_status_pass_through(run, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "helper.py").write_text("def twice(n): return 2 * n")
    job = """
        import helper
        print(sys.argv, spark.conf.get("my.key"), spark.conf.get("spark.firesteel.device").lower())
        sys.exit(spark.range(21, 22).select(F.udf(helper.twice, "int")("id")).first()[0])
    """
    done = run(job, "--conf", "my.key=a=b", "--device", "cpu", "--py-files", "lib/helper.py", arguments=["--conf", "x"])
    assert (done.returncode, done.stdout, done.stderr) == (42, "['job.py', '--conf', 'x'] a=b cpu\n", "")


def test_classic_idioms_reach_the_engine_or_a_clear_error(run):
    job = """
        from pyspark import SparkConf, SparkContext
        from pyspark.errors import AnalysisException
        from pyspark.sql import SparkSession

        sc = SparkContext(conf=SparkConf().setAppName("old").setMaster("local[4]"))
        spark = SparkSession(sc)
        print(sc.appName, SparkContext.getOrCreate() is sc, SparkSession.getActiveSession() is spark)
        try:
            spark.read.parquet("absent")
        except AnalysisException as error:
            print(error.getCondition())
        spark.stop()
        spark = SparkSession.builder.enableHiveSupport().getOrCreate()
        print(spark.range(3).count())
        spark.sparkContext.parallelize([1])
    """
    done = run(job, preamble="")
    assert (done.returncode, done.stdout) == (1, "old True True\nPATH_NOT_FOUND\n3\n")
    assert done.stderr.startswith('Traceback (most recent call last):\n  File "job.py"')
    assert "does not support SparkContext.parallelize" in done.stderr and "accelerate" in done.stderr


def test_verify_passes_a_right_job_and_writes_once(run):
    job = """
        frame = spark.range(100).select((F.col("id") % 3).alias("k"), F.udf(lambda n: n / 7, "double")("id").alias("x"))
        frame.groupBy("k").sum("x").write.mode("append").parquet("out")
        print(spark.read.parquet("out").count())
    """
    done = run(job, "--verify", "--repeat", "2")
    assert (done.returncode, done.stdout) == (0, "3\n")
    assert "job.py:6: same as reference: 3 rows" in done.stderr and "reference: median" in done.stderr
    assert "0 of 2 queries differ" in done.stderr


def test_verify_catches_a_planted_difference(run):
    job = """
        def first_time(n):
            seen = os.path.exists(f"seen-{n}")
            open(f"seen-{n}", "w").close()
            return "again" if seen and n == 1 else "first"

        spark.range(3).select("id", F.udf(first_time)("id")).show()
    """
    done = run(job, "--verify")
    assert done.returncode == 3
    assert "DIFFERS" in done.stderr and "(1, 'first')" in done.stderr and "(1, 'again')" in done.stderr
    assert "(0, 'first')" not in done.stderr


REPORTED_JOB = """
    def shout(n):
        return eval("n")

    shout.__name__ = "<b>shout</b>"
    frame = spark.range(1000).select(F.udf(lambda n: n + 1, "long")("id").alias("n"))
    frame.agg(F.sum("n")).collect()
    frame.select(F.udf(shout, "double", useArrow=False)("n")).collect()
"""


def test_the_report_as_json(run, tmp_path):
    assert run(REPORTED_JOB, "--report", "out.json").returncode == 0
    compiled, fell_back = json.loads((tmp_path / "out.json").read_text())["queries"]
    assert compiled["call_site"] == "job.py:10" and compiled["stages"][0]["device"] == "cpu"
    assert [(udf["compiled"], udf["rows"]) for udf in compiled["udfs"]] == [(True, 1000)]
    (udf,) = (udf for udf in fell_back["udfs"] if not udf["compiled"])
    assert "eval" in udf["reason"] and udf["rows_nulled"] == 1000


def test_the_report_as_a_page_is_self_contained_and_keeps_names_as_text(run, tmp_path):
    assert run(REPORTED_JOB + "    sys.exit(7)", "--report", "out.html").returncode == 7
    page = (tmp_path / "out.html").read_text()
    assert "&lt;b&gt;shout&lt;/b&gt;" in page and "<b>shout" not in page
    assert "http" not in page and "<script" not in page
    assert page.index("became NULL") < page.index('class="plan"')


MEASURE_PAGE = """<script>
const box = element => element.getBoundingClientRect().toJSON();
const edges = [...document.querySelectorAll(".plan li li")].map(
    item => [box(item.parentElement.previousElementSibling), box(item.firstElementChild)]);
document.body.textContent = JSON.stringify({edges, findings: box(document.querySelector(".findings"))});
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_draws_each_operator_above_its_inputs(run, tmp_path):
    job = REPORTED_JOB + "    frame.join(spark.range(5), F.col('n') == F.col('id')).collect()"
    assert run(job, "--report", "out.html").returncode == 0
    page = tmp_path / "out.html"
    page.write_text(page.read_text() + MEASURE_PAGE)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    browser = ["chromium", "--headless", "--disable-gpu", *quiet, *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.check_output([*browser, "--dump-dom", page.as_uri()], stderr=subprocess.DEVNULL, text=True)
    measured = json.loads(re.search(r"<body>(.*)</body>", shown, re.S)[1])
    edges = measured["edges"]
    assert all(measured["findings"]["bottom"] < node["top"] < node["bottom"] < below["top"] for node, below in edges)
    left, right = (below for node, below in edges if [other for other, _ in edges].count(node) == 2)
    assert left["right"] < right["left"]


def test_explain_shows_leaves_stages_and_udfs_in_the_users_names(run):
    job = """
        shops = spark.range(9).select(F.struct(F.col("id").alias("tier"), F.lit("x").alias("unread")).alias("shop"))
        shops.write.parquet("shops")
        twice, reflect = F.udf(lambda n: 2 * n, "long"), F.udf(lambda n: eval("n"), "long")
        frame = spark.read.parquet("shops").agg(F.sum(twice("shop.tier")).alias("total")).select(reflect("total"))
        for mode in ("simple", "extended", "formatted", "cost", "codegen"):
            frame.explain(mode)
            print("\\f")
    """
    *plans, _ = run(job, "--device", "cpu").stdout.split("\f")
    for plan, own in zip(plans, ["Physical", "Logical Plan", "Output: ", "about 9 rows", "read i64"], strict=True):
        assert own in plan and "[shop.tier]" in plan and "(shop.tier): compiled" in plan
        assert "(total): in Python, call to eval, in <lambda> at line 7" in plan
        assert "Kernel stage on cpu, because spark.firesteel.device is cpu" in plan


def test_a_slow_udf_gets_a_bar_on_a_terminal_and_one_hint(run):
    job = """
        seen = []
        spark.registerProgressHandler(lambda stages, inflight_tasks, operation_id, done: seen.append(done))
        for _ in range(2):
            spark.range(1).select(F.udf(lambda n: time.sleep(2.1))("id")).collect()
        print(seen.count(True), False in seen)
    """
    piped = run(job)
    assert piped.stdout == "2 True\n"
    assert piped.stderr.count("\n") == 1 and piped.stderr.startswith("firesteel: most of this query's time")
    screen, terminal = pty.openpty()
    run(job.replace("range(2)", "range(1)"), stderr=terminal)
    assert b"\r[" in os.read(screen, 4096)


@pytest.mark.parametrize(("example", "expected"), [("orders", "north"), ("phones", "True"), ("events", "Firefox")])
def test_examples_run_without_warnings(example, expected):
    done = subprocess.run([*COMMAND, "run", EXAMPLES / f"{example}.py", "1000"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert expected in done.stdout and "False" not in done.stdout
