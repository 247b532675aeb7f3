import pytest


@pytest.fixture(autouse=True)
def route(request, monkeypatch):
    """These problems are small, so they are sent through the compiled loops unless a test asks for `both_routes`."""
    for module in ("small", "gram"):
        most = 10_000 if getattr(request, "param", "compiled") == "numpy" else 0
        monkeypatch.setattr(f"rhulsv.kernels.{module}.SMALL_ROWS", most)
