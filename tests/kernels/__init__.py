import pytest

both_routes = pytest.mark.parametrize("route", ["compiled", "numpy"], indirect=True)
