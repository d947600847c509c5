"""Runs the code in the README, the manual and the examples."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
SAMPLE = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def every_picture_is_in_the_manual(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    yield
    for picture in tmp_path.glob("*.png"):
        stored = ROOT / "docs" / "images" / picture.name
        if request.config.getoption("--redraw"):
            stored.write_bytes(picture.read_bytes())
        assert stored.exists()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_samples_of_a_page_run_in_order(page):
    """A comment that starts with `# ->` gives the value of the expression before it."""
    names = {}
    for sample in SAMPLE.findall(page.read_text()):
        checked = re.sub(
            r"^(\S.*?)  # -> (.*)$", r"assert str(\1) == r'\2', \1", sample, flags=re.MULTILINE
        )
        exec(compile(checked, page.name, "exec"), names)
    pyplot.close("all")


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda one: one.name
)
def test_an_example_runs(script):
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
