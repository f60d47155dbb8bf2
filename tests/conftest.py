"""Fixtures for every test."""
import pytest


@pytest.fixture
def save(tmp_path):
    """Writes bytes or a string to a file, and returns its path."""
    def write(content, name="capture"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
    return write
