import numpy as np
import pytest
from op_oracle import Oracle


@pytest.fixture
def oracle(tmp_path):
    with np.errstate(all="ignore"):
        yield Oracle(tmp_path)
