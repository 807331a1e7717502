import pytest

from localagent.panel.load import load_panel
from localagent.panel.options import ReadOptions


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def load(write):
    """Load text as the file X.csv."""
    return lambda text, **options: load_panel(write("X.csv", text), ReadOptions(**options))
