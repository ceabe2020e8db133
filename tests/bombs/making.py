"""Small inputs that stand for a gigabyte."""

import io
import struct
import tarfile
import zipfile
import zlib

import zstandard

MEGABYTES = 1024
SIZE = MEGABYTES * 2**20
DEEP = b'{"a":' * 100_000


def deflated(start=b"", filler=b" "):
    """After a full flush a block depends on nothing before it, so it can be repeated."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    opening, block = (packer.compress(each) + packer.flush(zlib.Z_FULL_FLUSH) for each in (start, filler * 2**20))
    return opening + block * MEGABYTES + packer.flush()


def gzipped(start=b"", filler=b" "):
    """It lacks its checksum, which no reader should get as far as."""
    return b"\x1f\x8b\x08" + bytes(7) + deflated(start, filler)


def zstd(start=b""):
    packer = zstandard.ZstdCompressor(level=1).compressobj()
    return b"".join(
        [packer.compress(start), *(packer.compress(b" " * 2**20) for _ in range(MEGABYTES)), packer.flush()]
    )


def tar_header(name, kind=tarfile.REGTYPE, size=SIZE):
    member = tarfile.TarInfo(name)
    member.type, member.size = kind, size
    return member.tobuf()


def zipped(name, content, method, stated_size):
    """With one member, which is compressed already."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
        # The list of members is written from these.
        archive.filelist[0].compress_type, archive.filelist[0].file_size = method, stated_size
    return file.getvalue()


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"\x78\x9c" + deflated(filler=b"\0")) + chunk(b"IEND", b"")


def pdf():
    stream = b"\x78\x9c" + deflated()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>",
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def aliases():
    return "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
