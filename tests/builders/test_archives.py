"""Archives as publishers ship them."""

import io
import os
import shutil
import stat
import struct
import sys
import tarfile
import unicodedata
import warnings
import zipfile
import zlib

import inflate64
import py7zr
import pytest
from helpers import build_own, photo, tarred, tiles, within, write, yolo, zipped

from structdamage import UserError
from structdamage.builders.files import spool

FILES = tiles(range(4))


def by_hand(files, method=0, pack=bytes, gap=0):
    """Yields (offset, bytes) of a zip without zip64 records or the UTF-8 flag."""
    offset, directory = 0, b""
    for name, data in files.items():
        packed = pack(data)
        fields = struct.pack(
            "<5H3I2H", 20, 0, method, 0, 33, zlib.crc32(data), len(packed), len(data), len(name), 0
        )
        yield offset, b"PK\x03\x04" + fields + name + packed
        directory += (
            b"PK\x01\x02\x14\0" + fields + struct.pack("<3H2I", 0, 0, 0, 0, offset % 2**32) + name
        )
        offset += 30 + len(name) + len(packed) + gap
    end = struct.pack("<4H2IH", 0, 0, len(files), len(files), len(directory), offset % 2**32, 0)
    yield offset, directory + b"PK\x05\x06" + end


def joined(pieces):
    return b"".join(piece for _, piece in pieces)


def deflate64(data):
    packer = inflate64.Deflater()
    return packer.deflate(data) + packer.flush()


def seven_zip(files):
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(data, name)
    return buffer.getvalue()


def rar(files, member_flags=0):
    """RAR 4 with stored members: no free tool writes one."""

    def block(kind, flags, body=b""):
        head = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(head) & 0xFFFF) + head

    archive = b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6))
    for name, data in files.items():
        fields = (
            len(data),
            len(data),
            3,
            zlib.crc32(data),
            0x50210000,
            20,
            0x30,
            len(name),
            0o100644,
        )
        header = struct.pack("<IIBIIBBHI", *fields) + name.encode()
        archive += block(0x74, 0x8000 | member_flags, header) + data
    return archive + block(0x7B, 0x4000)


def zip64(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(data)
    return buffer.getvalue()


NAMED = {name.encode(): data for name, data in FILES.items()}
ARCHIVES = {
    "a.ZIP": zipped(FILES),
    "zip64.zip": zip64(FILES),
    "deflate64.zip": joined(by_hand(NAMED, 9, deflate64)),
    "bzip2.zip": zipped(FILES, zipfile.ZIP_BZIP2),
    "backslashes.zip": zipped({name.replace("/", "\\"): data for name, data in FILES.items()}),
    "nested.zip": zipped({"x/b.zip": zipped({"c.tar.xz": tarred(FILES, "w:xz")}, 0)}),
    "plain.tar": tarred(within(".", FILES), "w"),
    "a.7z": seven_zip(FILES),
    "a.rar": rar(FILES),
    "rar-inside.zip": zipped({"a.rar": rar(FILES)}, 0),
}


def assert_has_the_files(built):
    assert {row.source_path: row.image["bytes"] for row in built.rows.values()} == FILES


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_kind_gives_the_rows_of_the_folder(tmp_path, name):
    assert_has_the_files(build_own(tmp_path, {name: ARCHIVES[name]}))


def test_stored_zips_are_read_in_place(tmp_path):
    built = build_own(tmp_path, {"outer.zip": zipped({"inner.zip": zipped(FILES)}, 0)})
    assert_has_the_files(built)
    assert not list(built.out.rglob("*.pack"))


def test_offsets_that_wrap_at_4_gib(tmp_path):
    with (write(tmp_path / "raw/mine", {"big.zip": b""}) / "big.zip").open("wb") as file:
        for offset, piece in by_hand(NAMED, gap=3 << 30):  # sparse, so it takes no space
            file.seek(offset)
            file.write(piece)
    assert_has_the_files(build_own(tmp_path, {}))


def tar_of(*entries, **options):
    """Each entry is a name and its content, or a name, a type and what it links to."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w", **options) as archive:
        for name, *rest in entries:
            header = tarfile.TarInfo(name)
            content = b""
            if len(rest) == 1:
                (content,) = rest
                header.size = len(content)
            else:
                header.type, header.linkname = rest
            archive.addfile(header, io.BytesIO(content))
    return buffer.getvalue()


def zip_of(*entries):
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive,
        warnings.catch_warnings(action="ignore"),  # of repeated names
    ):
        for name, content in entries:
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_zip_with_names_in_its_standard_encoding(tmp_path):
    files = {"a.zip": joined(by_hand({"Cracked/Brücke.jpg".encode("cp437"): photo(1)}))}
    assert build_own(tmp_path, files)["Cracked/Brücke.jpg"].damaged


GBK_ARCHIVES = {
    "a.zip": joined(by_hand({"裂缝/1.jpg".encode("gbk"): photo(1)})),
    "a.tar": tar_of(("裂缝/1.jpg", photo(1)), format=tarfile.GNU_FORMAT, encoding="gbk"),
}


@pytest.mark.parametrize("name", GBK_ARCHIVES)
def test_names_in_another_encoding_decide_nothing_until_it_is_stated(tmp_path, name):
    built = build_own(tmp_path, {name: GBK_ARCHIVES[name]})
    assert [row.damaged for row in built.rows.values()] == [None]
    assert f"{name}: the names inside are not in utf-8" in built.advice
    assert 'name_encoding = "gbk"' in built.advice

    built = build_own(tmp_path, {}, 'name_encoding = "gbk"\n[labels]\n"裂缝" = "crack"')
    assert built["裂缝/1.jpg"].damaged
    assert "name_encoding" not in built.advice


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_utf_8_names_in_a_tar(tmp_path, kind):
    built = build_own(tmp_path, {"a.tar": tar_of(("Cracked/Brücke.jpg", photo(1)), format=kind)})
    assert list(built.rows) == ["mine/Cracked/Brücke.jpg"]
    assert "name_encoding" not in built.advice


def test_links_in_a_tar_are_followed_or_accounted_for(tmp_path):
    archive = tar_of(
        ("images/early.jpg", tarfile.SYMTYPE, "../images/1.jpg"),
        ("./images/1.jpg", photo(1)),
        ("images/hard.jpg", tarfile.LNKTYPE, "images/1.jpg"),
        ("images/2.jpg", photo(2)),
        ("labels/1.txt", yolo().encode()),
        ("labels/2.txt", tarfile.LNKTYPE, "labels/1.txt"),
        ("classes.txt", b"crack"),
        ("images/outside.jpg", tarfile.SYMTYPE, "../../elsewhere.jpg"),
        ("images/circle.jpg", tarfile.SYMTYPE, "circle.jpg"),
        ("images/pipe.jpg", tarfile.FIFOTYPE, ""),
    )
    built = build_own(tmp_path, {"a.tar": archive})
    assert built["images/2.jpg"].types == ["crack"]
    for name in ("early", "hard"):
        assert built.entry(f"images/{name}.jpg").duplicate_of == "mine/images/1.jpg"
    for name in ("outside", "circle", "pipe"):
        assert built.entry(f"images/{name}.jpg").status == "rejected"


def test_a_link_in_a_zip_is_followed(tmp_path):
    link = zipfile.ZipInfo("Cracked/link.jpg")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    built = build_own(tmp_path, {"a.zip": zip_of(("Cracked/1.jpg", photo(1)), (link, "1.jpg"))})
    assert built.entry("Cracked/link.jpg").duplicate_of == "mine/Cracked/1.jpg"


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zip_of), ("a.tar", tar_of)])
def test_each_use_of_a_repeated_name_is_accounted_for(tmp_path, name, pack):
    archive = pack(*[("Cracked/1.jpg", photo(seed)) for seed in (1, 2, 2)])
    built = build_own(tmp_path, {name: archive})
    assert built["Cracked/1.jpg"].image["bytes"] == photo(2)
    assert built.entry("Cracked/1~.jpg").status == "rejected"
    assert built.entry("Cracked/1~~.jpg").reason.startswith("same-file")
    assert "holds a later Cracked/1.jpg" in built.advice


@pytest.mark.parametrize("rest", [b"", b"Cracked/3", b"x" * 2048], ids=["none", "part", "damaged"])
def test_a_tar_that_breaks_off_at_a_header_is_not_taken_for_whole(tmp_path, rest):
    first_member = tar_of(("notes.txt", bytes(512)))[:1024]
    built = build_own(tmp_path, FILES | {"cut.tar": first_member + rest})
    assert built.entry("cut.tar").reason.startswith("corrupt-archive")


def test_names_are_nfc_and_always_text(tmp_path):
    built = build_own(
        tmp_path,
        {unicodedata.normalize("NFD", "é.jpg"): photo(1), os.fsdecode(b"\xff.jpg"): photo(2)},
    )
    assert sorted(built.rows) == ["mine/%FF.jpg", "mine/é.jpg"]


def test_an_archive_of_loose_images_is_a_folder_of_its_name(tmp_path):
    built = build_own(
        tmp_path,
        {"cracked.zip": zipped({"1.jpg": photo(1)}), "intact.zip": zipped({"1.jpg": photo(2)})},
    )
    assert (built["cracked/1.jpg"].damaged, built["intact/1.jpg"].damaged) == (True, False)


def test_equal_names_in_two_archives_are_two_rows(tmp_path):
    assert (
        len(build_own(tmp_path, {f"{n}.zip": zipped({"x/1.jpg": photo(n)}) for n in (1, 2)}).rows)
        == 2
    )


def test_members_cannot_write_outside(tmp_path):
    members = {"../../../escaped.jpg": photo(1), f"{tmp_path}/absolute.jpg": photo(2)}
    built = build_own(tmp_path, {"a.tar.gz": tarred(members)})
    assert len(built.rows) == 2
    assert not list(tmp_path.parent.rglob("escaped.jpg"))
    assert not (tmp_path / "absolute.jpg").exists()


def test_system_files_are_counted_not_read(tmp_path):
    junk = ["__MACOSX/Cracked/._1.jpg", "Cracked/._1.jpg", ".DS_Store", "Cracked/Thumbs.db"]
    built = build_own(tmp_path, {"a.zip": zipped(FILES | dict.fromkeys(junk, "x"))})
    assert_has_the_files(built)
    assert built.result.sources["mine"].skipped == len(junk)


def test_bad_archives_are_named_and_the_rest_is_built(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "GROWTH_ALLOWANCE_BYTES", 1 << 20)
    deep = zipped({"x.txt": "x"})
    for _ in range(6):
        deep = zipped({"deep.zip": deep})
    flipped = bytearray(zipped({"more/9.jpg": photo(9)}, 0))
    flipped[900] ^= 1
    bad = {
        "cut.zip": zipped(tiles([7]))[:-40],
        "cut.tar.gz": tarred(tiles([7, 8]))[:-900],
        "cut.7z": seven_zip(tiles([7]))[:-40],
        "quota.zip": "<!DOCTYPE html>",
        "bomb.tar.gz": tarred({"zeros": bytes(50 << 20)}),
        "deep.zip": deep,
    }
    built = build_own(tmp_path, FILES | bad | {"flipped.zip": bytes(flipped)})
    assert_has_the_files(built)
    codes = [built.entry(name).reason.split(":")[0] for name in [*bad, "more/9.jpg"]]
    assert codes == ["corrupt-archive"] * 4 + ["too-large"] * 2 + ["corrupt-member"]


@pytest.fixture(params=["libarchive", "bsdtar", "tar.exe"])
def unpacker(request, tmp_path, monkeypatch):
    """The library, its program, and that program where Windows has it."""
    if request.param == "libarchive":
        return
    bsdtar = shutil.which("bsdtar") or pytest.skip("bsdtar is not installed")
    monkeypatch.setitem(sys.modules, "libarchive", None)
    if request.param == "tar.exe":
        (tmp_path / "System32").mkdir()
        (tmp_path / "System32/tar.exe").symlink_to(bsdtar)
        monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
        monkeypatch.setenv("PATH", "")


@pytest.mark.parametrize("name", ["a.rar", "a.7z", "bzip2.zip", "rar-inside.zip"])
def test_each_unpacker_gives_the_rows_of_the_folder(tmp_path, unpacker, name):
    assert_has_the_files(build_own(tmp_path, {name: ARCHIVES[name]}))


def test_a_whole_rar_that_cannot_be_read_is_not_called_malformed(tmp_path, unpacker):
    packed = seven_zip(tiles([7]))
    bad = {
        "solid.rar": rar(tiles([7]), member_flags=0x10),
        "damaged.7z": packed[:100] + bytes(50) + packed[150:],
        "cut.rar": rar(tiles([7]))[:-900],
    }
    built = build_own(tmp_path, FILES | bad)
    assert_has_the_files(built)
    assert built.entry("solid.rar").reason.startswith("unsupported-archive")
    assert "unpack it with 7-Zip" in built.advice
    assert built.entry("cut.rar").reason.startswith("corrupt-archive")
    assert built.entry("damaged.7z").reason.startswith("corrupt-archive")


def test_a_missing_rar_backend_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "libarchive", None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("SYSTEMROOT", raising=False)
    with pytest.raises(UserError, match="mine/a.rar needs libarchive.*apt install.*Windows"):
        build_own(tmp_path, {"a.rar": ARCHIVES["a.rar"]})


def test_links_are_followed_but_not_in_circles(tmp_path):
    folder = write(tmp_path / "raw/mine", {})
    folder.mkdir(parents=True)
    (folder / "data").symlink_to(elsewhere := write(tmp_path / "disk", FILES))
    (elsewhere / "loop").symlink_to(folder)
    assert_has_the_files(build_own(tmp_path, {}))
