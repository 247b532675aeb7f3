"""The public data sets in ../shared/data. Tests that need them skip when the folder is absent."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not beside this checkout")


def data_file(name, part="train"):
    return next((DATA / name).glob(f"{part}.*"))
