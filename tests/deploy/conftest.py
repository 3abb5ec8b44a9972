import fcntl
import os
import shutil
import subprocess
import zipfile
from contextlib import ExitStack, closing

import pytest

from tests.deploy.gateways import Gateway, new_ssh_config
from tests.rig.programs import ROOT


@pytest.fixture(scope="session")
def built(tmp_path_factory, pytestconfig):
    """The wheel, unpacked, and the libraries from a first install: made once, whichever worker comes first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "deploy"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "libraries").exists():
            subprocess.run([ROOT / ".tools/bin/uv", "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True)
            zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "wheel")
            with closing(Gateway("first", new_ssh_config(folder), folder / "wheel")) as first:
                result = first.install("--no-start", "--wheels", pytestconfig.cache.mkdir("wheels"))
                (folder / "said").write_text(result.stdout)
                shutil.move(first.root / "opt/pondcast/libraries", folder / "libraries")
    return folder


@pytest.fixture(scope="module")
def new_gateway(built, tmp_path_factory):
    """Makes fresh gateways, all known to one operator."""
    ssh_config = new_ssh_config(tmp_path_factory.mktemp("operator"))
    with ExitStack() as stack:

        def make(name):
            gateway = stack.enter_context(closing(Gateway(name, ssh_config, built / "wheel")))
            gateway.borrow_libraries(built / "libraries")
            return gateway

        yield make
