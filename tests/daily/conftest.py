import pytest
from support.slurm import start_slurm


@pytest.fixture(scope="module")
def slurm():
    with start_slurm(isolated=True) as cluster:
        yield cluster
