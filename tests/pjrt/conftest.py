import pytest
from plugins import VARIABLES


@pytest.fixture(autouse=True, scope="module")
def plugins_are_found():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in VARIABLES.items():
            patch.setenv(name, value)
        yield
