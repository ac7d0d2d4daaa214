import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from corpus import read_files

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ROBOTRULES_EXAMPLES", "200")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("ROBOTRULES_DATA"):
        pytest.skip("ROBOTRULES_DATA is not set")
    return Path(os.environ["ROBOTRULES_DATA"])


@pytest.fixture(scope="session")
def real_files(data):
    return read_files(data / "real-files.zip")
