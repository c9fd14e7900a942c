"""firesteel with Apache Spark itself. These need a JDK: `make test-cluster`."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pyspark
import pytest
from pyspark import cloudpickle
from pyspark.sql.types import StringType
from pyspark.util import PythonEvalType

import firesteel
from firesteel import _portable
from firesteel._cluster import substitution

TESTS = Path(__file__).resolve().parent
SPARK_HOME = Path(pyspark.__file__).parent
ROWS = 400_000


@pytest.fixture
def variables(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if name != "SPARK_CONNECT_MODE_ENABLED"}
    return inherited | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(tmp_path),
        "PYSPARK_PYTHON": sys.executable,
    }


@contextmanager
def daemon(variables, role, *arguments):
    command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--webui-port", "0", *arguments], env=variables, process_group=0, **quiet) as it:
        try:
            yield
        finally:
            os.killpg(it.pid, signal.SIGKILL)


@pytest.fixture
def master(variables, tmp_path):
    """The address of a standalone master with two workers, on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"spark://127.0.0.1:{port}"
    variables["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with ExitStack() as daemons:
        daemons.enter_context(daemon(variables, "master.Master", "--port", str(port)))
        for name in ("first", "second"):
            share = ["--cores", "1", "--memory", "1g", "--work-dir", tmp_path / name]
            daemons.enter_context(daemon(variables, "worker.Worker", *share, address))
        yield address


@pytest.mark.cluster
def test_a_job_with_java_and_compiled_udfs_survives_the_loss_of_an_executor(master, variables, tmp_path):
    classes, marker = tmp_path / "classes", tmp_path / "died"
    subprocess.run(
        ["javac", "-cp", SPARK_HOME / "jars" / "*", "-d", classes, TESTS / "cluster" / "Doubler.java"], check=True
    )
    conf = {"master": master, "ui.enabled": "false"} | {
        f"{role}.extraClassPath": classes for role in ("driver", "executor")
    }
    options = [f"--conf=spark.{key}={value}" for key, value in conf.items()]
    command = [
        sys.executable,
        "-m",
        "firesteel",
        "run",
        "--engine",
        "spark",
        *options,
        TESTS / "cluster" / "job.py",
        marker,
    ]
    results = json.loads(subprocess.check_output(command, env=variables, cwd=tmp_path, timeout=600))

    assert marker.exists()
    assert results["sums"]["row"] == {
        "sum(digit_sum(id))": sum(int(digit) for n in range(ROWS) for digit in str(n)),
        "sum(reflective(id))": sum(n % 3 for n in range(ROWS)),
        "sum(wide(id))": ROWS * (ROWS - 1),
        "java": ROWS * (ROWS - 1),
    }
    assert results["sums"]["udfs"] == {"digit_sum": True, "reflective": False, "wide": True}
    assert results["vector"]["row"] == {"second": 2.5, "scaled": 5.0}
    assert results["shared"]["row"] == {"small": "a", "large": 2_000_000}
    assert results["off"] == {"row": {"digit_sum(id)": 18}, "udfs": {}}


@pytest.mark.cluster
@pytest.mark.parametrize("check", ["conformance/check.py", "cluster/classic_check.py"])
def test_udfs_give_sparks_answers_on_connect_and_classic_sessions(check, variables):
    cases = TESTS / "conformance"
    chosen = "udf_order:|scalar_coercion:|interpreted_chains:|return_in_java_order"
    command = [sys.executable, TESTS / check, "--engine", "accelerated", cases / "basics", cases / "udfs", "-k", chosen]
    subprocess.run(command, env=variables, check=True)


@pytest.mark.cluster
def test_udfs_from_before_accelerate_are_compiled_with_what_they_had_captured(variables, tmp_path):
    job = """if True:
        from pyspark.sql import SparkSession, functions as F
        import firesteel

        spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
        step = 10
        spark.udf.register("registered", lambda n: n + step, "long")
        step = 20
        used = F.udf(lambda n: n + step, "long")
        used("id")
        step = 30
        firesteel.accelerate(spark)
        print(*spark.range(1, 2).select(F.expr("registered(id)"), used("id")).first())
        print(sorted((udf.name, udf.compiled, udf.rows) for udf in firesteel.report(spark).udfs))
    """
    printed = subprocess.check_output([sys.executable, "-c", job], env=variables, cwd=tmp_path, text=True)
    assert printed == "11 21\n[('<lambda>', True, 1), ('registered', True, 1)]\n"


@pytest.mark.cluster
def test_a_connect_session_reports_what_it_compiled_and_leaves_the_rest(variables):
    printed = subprocess.check_output([sys.executable, TESTS / "cluster" / "connect_job.py"], env=variables)
    results = json.loads(printed)
    assert results["mixed"] == {"row": [2, 1], "udfs": {"successor": True, "reflective": False}, "arrow": [True, False]}
    assert results["twins"] == {"row": [2], "udfs": {"<lambda>": False}, "arrow": [False]}
    assert results["off"] == {"row": [2], "udfs": {}, "arrow": [False]}


@pytest.mark.cluster
def test_verify_against_spark(variables, tmp_path):
    (tmp_path / "job.py").write_text(
        "from pyspark.sql import SparkSession, functions as F\n"
        "spark = SparkSession.builder.getOrCreate()\n"
        "spark.range(10).createOrReplaceTempView('numbers')\n"
        "spark.udf.register('half', lambda n: n / 2, 'double')\n"
        "spark.sql('SELECT id % 3, sum(half(id)) FROM numbers GROUP BY 1').show()\n"
        "spark.range(1).select(F.udf(lambda: '_worker' in __import__('sys').argv[0])()).collect()\n"
    )
    command = [sys.executable, "-m", "firesteel", "run", "--verify", "--against", "spark", "job.py"]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3
    assert "job.py:5: same as spark: 3 rows" in done.stderr and "job.py:6: DIFFERS from spark" in done.stderr


@pytest.mark.parametrize("version", [firesteel.__version__, "0.0.0"])
@pytest.mark.parametrize("installed", [True, False])
def test_an_executor_gives_the_right_answer_whatever_it_has_installed(installed, version, monkeypatch):
    cloudpickle.register_pickle_by_value(_portable)
    monkeypatch.setattr(substitution, "VERSION", version)
    command = cloudpickle.dumps((lambda n: n and n * 1e7, StringType()))
    udf = substitution.Substitute("f", command, PythonEvalType.SQL_BATCHED_UDF)
    executor = (
        "import pickle, sys\n"
        f"sys.modules.update({{}} if {installed} else {{'firesteel': None}})\n"
        "udf, column = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump(udf(column), sys.stdout.buffer)\n"
    )
    task = cloudpickle.dumps((udf, pa.array([1, None, 0])))
    answer = pickle.loads(subprocess.check_output([sys.executable, "-c", executor], input=task))
    assert answer.to_pylist() == ["1.0E7", None, "0"]
