"""The build, from a checkout with symbolic links and from one in which they are text files, as on Windows."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import lazy_loader
import pytest

ROOT = Path(__file__).parents[1]
LINKED = ("benchmarks", "problems", "surrogates")
IGNORED = ("__pycache__", ".*")


@pytest.fixture(params=["links", "text files"])
def checkout(request, tmp_path):
    if request.param == "links" and not (ROOT / "mixopt" / LINKED[0]).is_symlink():
        pytest.skip("this checkout has no symbolic links")
    copy = tmp_path / "checkout"
    for folder in ("mixopt", *LINKED):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=shutil.ignore_patterns(*IGNORED))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if request.param == "text files":
        for folder in LINKED:
            (copy / "mixopt" / folder).unlink()
            (copy / "mixopt" / folder).write_text(f"../{folder}")
    return copy


def python(code, folder):
    done = subprocess.run([sys.executable, *code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(hook, checkout):
    python(["-c", f"from setuptools import build_meta; build_meta.{hook}('../dist')"], checkout)
    (wheel,) = (checkout.parent / "dist").glob("*.whl")
    return zipfile.ZipFile(wheel)


def test_the_wheel_holds_every_file_once_and_nothing_else(checkout):
    homes = {"mixopt": "mixopt"} | {folder: f"mixopt/{folder}" for folder in LINKED}
    expected = {
        f"{home}/{path.relative_to(checkout / folder).as_posix()}"
        for folder, home in homes.items()
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    } - set(homes.values())
    with build("build_wheel", checkout) as wheel:
        assert sorted(name for name in wheel.namelist() if ".dist-info/" not in name) == sorted(expected)


def test_an_editable_install_finds_every_folder(checkout, tmp_path):
    with build("build_editable", checkout) as wheel:
        wheel.extractall(tmp_path / "site")
    # The one dependency that `import mixopt` needs. The other installed packages stay out of sight.
    shutil.copytree(Path(lazy_loader.__file__).parent, tmp_path / "site" / "lazy_loader")
    for folder in LINKED:
        code = f"import site; site.addsitedir('site'); import mixopt.{folder} as found; print(found.__file__)"
        found = python(["-I", "-S", "-c", code], tmp_path).strip()
        assert Path(found).samefile(checkout / folder / "__init__.py")
