import pytest

from clprobe import Investigation


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Lints texts as a.cl, b.cl and so on, in the current folder, and builds nothing."""
    monkeypatch.chdir(tmp_path)

    def run(*texts, timeout=60, **options):
        names = [f"{chr(ord('a') + number)}.cl" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Investigation(timeout=timeout).kernel(names, build=False, **options)

    return run
