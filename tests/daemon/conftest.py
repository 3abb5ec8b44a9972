from contextlib import ExitStack

import pytest

from tests.rig.farm import Farm


@pytest.fixture
def make_farm(tmp_path, broker, listener):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Farm(tmp_path, broker, **options))
