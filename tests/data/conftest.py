import pytest

from rhulsv.data import source
from rhulsv.data.reading import read
from rhulsv.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read_text(saved):
    return lambda content, **options: read(saved(content), **options)


@pytest.fixture
def refusal(read_text):
    """The error that reading gives, which always names the file."""

    def refuse(content, **options):
        with pytest.raises(InputError) as caught:
            read_text(content, **options)
        assert str(caught.value.path).endswith("data")
        return caught.value

    return refuse


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Small files then cross as many block boundaries as large ones."""
    monkeypatch.setattr(source, "BLOCK", 64)
