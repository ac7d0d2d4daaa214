import bz2
import gzip
import io
import lzma
import sys

import pytest

from robotrules._io.files import COMPRESSIONS, reading, writing, zstd

TEXT = b"".join(b"https://a.test/%d\n" % number for number in range(2000))


@pytest.fixture(params=COMPRESSIONS)
def packed(request, tmp_path):
    """A compressed file as we write it, and the library that others would read it with."""
    library = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(request.param)
    try:
        library = library or zstd()
    except ImportError:
        pytest.skip("needs the zstd extra")
    path = tmp_path / f"a.txt{request.param}"
    with writing(path) as file:
        file.write(TEXT)
    return path, library


def read(data, *limit):
    with reading(io.BytesIO(data)) as file:
        return "".join(file.lines(*limit)).encode()


def test_the_same_content_gives_the_same_bytes_under_any_name_at_any_time(packed, monkeypatch):
    path, library = packed
    assert library.decompress(path.read_bytes()) == TEXT
    monkeypatch.setattr("time.time", lambda: 2e9)
    with writing(path.with_stem("b")) as file:
        file.write(TEXT)
    assert path.with_stem("b").read_bytes() == path.read_bytes()


def test_an_empty_file_is_a_whole_one(packed):
    path, library = packed
    with writing(path):
        pass
    assert (path.stat().st_size > 0, library.decompress(path.read_bytes())) == (True, b"")


def test_files_that_were_joined_are_read_whole_without_a_name(packed):
    assert read(packed[1].compress(TEXT) * 2) == TEXT * 2


def test_a_cut_or_damaged_file_is_never_a_shorter_one(packed):
    data = packed[0].read_bytes()
    middle = len(data) // 2
    flipped = [
        data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(middle, middle + 9)
    ]
    for damaged in (data[:middle], data[:-1], *flipped):
        with pytest.raises(ValueError, match="cannot read the input"):
            read(damaged)


def test_a_damaged_later_part_is_not_the_end(packed):
    part = packed[1].compress(TEXT)
    for later in (b"x" + part[1:], part[:20] + b"x" * 9 + part[29:], part[:3], part[:-1]):
        with pytest.raises(ValueError, match="cannot read the input"):
            read(part + later)


@pytest.mark.parametrize("zeros", [4, 40_000])
def test_the_padding_that_xz_allows_is_not_the_end(zeros):
    assert read((lzma.compress(TEXT) + bytes(zeros)) * 2) == TEXT * 2


def test_parts_are_read_whole_from_a_pipe_that_gives_a_byte_at_a_time(packed):
    class Pipe(io.BytesIO):
        def read1(self, size):
            return super().read1(1 if self.tell() else 8)  # the start tells the compression

    parts = [TEXT[:500], b"", b"#" * 50_000]
    with reading(Pipe(b"".join(map(packed[1].compress, parts)))) as file:
        assert file.stream.read() == b"".join(parts)


def test_zstd_names_its_extra(monkeypatch):
    for name in ("backports.zstd", "compression.zstd"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match=r"\.\[zstd\]"):
        read(b"\x28\xb5\x2f\xfd")


def test_a_line_past_the_limit_is_an_error():
    assert read(b"12345678\n", 10) == b"12345678\n"
    with pytest.raises(ValueError, match="a line of 10 characters or more"):
        read(b"1234567890\n", 10)


def test_a_failed_write_leaves_the_old_file(packed):
    path = packed[0]
    old = path.read_bytes()
    with pytest.raises(KeyError), writing(path) as file:
        file.write(b"new")
        raise KeyError
    assert (path.read_bytes(), list(path.parent.iterdir())) == (old, [path])


def test_zstandard_with_a_long_window_is_read():
    try:
        library = zstd()
    except ImportError:
        pytest.skip("needs the zstd extra")
    packer = library.ZstdCompressor(options={library.CompressionParameter.window_log: 30})
    with reading(io.BytesIO(packer.compress(b"/a\n") + packer.flush())) as file:
        assert list(file.lines()) == ["/a\n"]
