"""A small checkout with the real `run` and scripts/, whose locks name tiny wheels in a local folder."""

import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
_MODULES = ("__init__", "errors", "desktop/executable", "desktop/libraries")
COPIED = ["run", *(f"voicedesk/{name}.py" for name in _MODULES)]
# Stands in for the program that `run` starts: it reports how it was called, then does as it is told.
REPORTER = """
import json, os, sys, time
print(json.dumps({"module": __package__, "args": sys.argv[1:], "cwd": os.getcwd(), "pid": os.getpid(),
                  "file": __file__}), flush=True)
if "wait" in sys.argv:
    time.sleep(200)
sys.exit(int(os.environ.get("EXIT", 0)))
"""


class Checkout:
    def __init__(self, folder):
        self.root = folder / "my Тест 语音 checkout"
        self.wheels = folder / "wheels"
        self.bin = folder / "bin"
        # The whole PATH is ours, so no test can reach the system's package manager.
        self.env = {
            "PATH": str(self.bin),
            "LC_ALL": "C.UTF-8",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_CACHE_DIR": "1",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.wheels.as_uri(),
        }

    def lay_out(self):
        shutil.copytree(PROJECT / "scripts", self.root / "scripts")
        for name in COPIED:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, self.root / name)
        (self.root / "voicedesk/__main__.py").write_text(REPORTER)
        for folder in (self.wheels, self.bin, self.root / "requirements"):
            folder.mkdir()
        for tool in ("dirname", "realpath"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        for lock in ("installer", "runtime", "cuda", "locking", "packaging"):
            self.pin(lock, f"from_{lock}")
        self.pin("dev", "pytest")

    def pin(self, lock, package):
        wheel = self.wheels / f"{package}-1.0-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"{package}/__main__.py", REPORTER)
            info = f"{package}-1.0.dist-info"
            archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{info}/RECORD", "")
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        (self.root / "requirements" / f"{lock}.txt").write_text(f"{package}==1.0 --hash=sha256:{digest}\n")

    def has(self, package):
        return any(self.root.glob(f".venv/lib/*/site-packages/{package}"))

    def start(self, *words, cwd=None, **env):
        return subprocess.Popen(
            [self.root / "run", *words],
            cwd=cwd or self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, *words, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def report(self, *words, **options):
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


@pytest.fixture(scope="session")
def set_up_once(tmp_path_factory):
    if sys.platform != "linux" or not importlib.util.find_spec("ensurepip"):
        pytest.skip("setting up with no network needs Linux and a Python with ensurepip (python3-venv)")
    folder = tmp_path_factory.mktemp("original")
    original = Checkout(folder)
    original.lay_out()
    original.report("hello")
    return folder


@pytest.fixture
def checkout(set_up_once, tmp_path):
    """Set up already, and since moved."""
    shutil.copytree(set_up_once, tmp_path / "moved", symlinks=True)
    return Checkout(tmp_path / "moved")
