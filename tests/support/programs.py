"""Real servers and tools that some tests need."""

import os
import shutil

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    return shutil.which(program) or missing(f"{program} is not installed")


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI runs every test")
    pytest.skip(reason)
