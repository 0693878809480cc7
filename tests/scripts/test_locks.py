import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import locks

PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
GROUPS = PYPROJECT["dependency-groups"]
DECLARED = {
    "installer": GROUPS["installer"],
    "runtime": PYPROJECT["project"]["dependencies"] + GROUPS["model-files"],
    "dev": GROUPS["dev"],
    "cuda": PYPROJECT["project"]["optional-dependencies"]["cuda"],
    "locking": GROUPS["locking"],
    "packaging": GROUPS["packaging"],
}


def entries(lock):
    return locks.path(lock).read_text(encoding="ascii").replace("\\\n", "").splitlines()


def pins(lock):
    requirements = [Requirement(entry.partition("--hash")[0].strip()) for entry in entries(lock)]
    return {(pin.name, str(pin.specifier).removeprefix("==")) for pin in requirements}


@pytest.mark.parametrize("lock", locks.SOURCES)
def test_a_lock_satisfies_all_that_pyproject_declares(lock):
    pinned = pins(lock)
    for wanted in map(Requirement, DECLARED[lock]):
        versions = [version for name, version in pinned if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not locked: ./run lock"
        assert all(version in wanted.specifier for version in versions), f"{wanted} has moved: ./run lock"


@pytest.mark.parametrize("lock", locks.SOURCES)
def test_a_lock_holds_only_hashed_pins_and_so_names_no_host(lock):
    pin = re.compile(r"[a-z0-9-]+==[\w.]+( ; [^/:@]+?)?( +--hash=sha256:[0-9a-f]{64})+")
    assert [entry for entry in entries(lock) if not pin.fullmatch(entry)] == []


def test_the_development_lock_moves_no_version_that_users_get():
    runtime = pins("runtime")
    assert {pin for pin in pins("dev") if pin[0] in dict(runtime)} <= runtime


def test_the_cuda_lock_is_made_from_what_the_extra_declares():
    assert GROUPS["cuda"] == DECLARED["cuda"]


def test_users_are_spared_torch():
    assert "torch" not in dict(pins("runtime"))


def test_pyobjcs_parts_are_of_one_release():
    assert len({version for name, version in pins("runtime") if name.startswith("pyobjc")}) == 1
