import pytest

from tests.fleet.desk import FARMS, Desk
from tests.fleet.rig import Operator
from tests.rig.ntfy import Ntfy
from tests.web.conftest import browser, page  # noqa: F401


@pytest.fixture
def desk(tmp_path):
    phone = Ntfy()
    phone.start()
    with Operator(tmp_path, FARMS, f'[[contact]]\nname = "boss"\nurl = "{phone.url("boss")}"') as operator:
        operator.loosen()
        yield Desk(operator, phone)
    phone.stop()
