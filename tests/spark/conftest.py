"""Spark takes minutes, so these tests run only when their folder is named: `pytest tests/spark`."""

from pathlib import Path

import pytest

from tests.support.programs import missing, need

HERE = Path(__file__).parent


def pytest_ignore_collect(collection_path, config):
    named = (Path(config.invocation_params.dir, argument.partition("::")[0]).resolve() for argument in config.args)
    return None if any(path.is_relative_to(HERE) for path in named) else True


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    need("java")
    try:
        from tests.support.spark import two_executors
    except ImportError:
        missing("pyspark is not installed")
    with two_executors(tmp_path_factory.mktemp("spark")) as session:
        yield session
