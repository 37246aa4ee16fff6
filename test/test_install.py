"""What an install by pip must bring, and what it says of packages that are too old."""

import glob
import runpy
from pathlib import Path

import pytest
import setuptools

from uast_ros import InputError
from uast_ros.media import bags

ROOT = Path(__file__).parent.parent


def test_every_data_file_is_packaged_by_the_setuptools_of_ubuntu_22(monkeypatch):
    given = {}
    monkeypatch.setattr(setuptools, "setup", given.update)
    monkeypatch.chdir(ROOT)
    runpy.run_path("setup.py")
    patterns = given["package_data"]["uast_ros"]
    # Before version 62.3, setuptools did not look into folders for **.
    packaged = {Path(name) for p in patterns for name in glob.glob(f"uast_ros/{p}")}  # noqa: PTH207
    files = {path for path in Path("uast_ros").rglob("[!.]*") if path.is_file()}
    assert packaged == {path for path in files if path.suffix not in (".py", ".pyc")}
    assert f"rosbags>={bags.OLDEST_ROSBAGS}" in given["install_requires"]
    assert f"'rosbags>={bags.OLDEST_ROSBAGS}'" in (ROOT / "README.md").read_text()


def test_an_old_rosbags_is_named(monkeypatch):
    monkeypatch.setattr(bags, "version", lambda _: "0.10.11")
    with pytest.raises(InputError, match=r"found 0.10.11: run `pip install --user 'rosbags>="):
        bags._check_rosbags()
