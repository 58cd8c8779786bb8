"""Spark takes minutes, so these tests run only when their folder is named: `pytest tests/spark`."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.programs import missing, need

HERE = Path(__file__).parent


def pytest_ignore_collect(collection_path, config):
    named = (Path(config.invocation_params.dir, argument.partition("::")[0]).resolve() for argument in config.args)
    return None if any(path.is_relative_to(HERE) for path in named) else True


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executors, each a JVM of its own, all on loopback."""
    need("java")
    try:
        import pyspark
        from pyspark.sql import SparkSession
    except ImportError:
        missing("pyspark is not installed")
    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_LOCAL_DIRS=str(folder),
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()
