"""The text of a file that a user hands in. Source files, which are written back, have `TextFile`."""

import codecs
import re

_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 4096
_AS_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def is_binary(data: bytes) -> bool:
    # A log that was rotated, or cut off by a crash, is often padded with NULs.
    sample = decoded(data.strip(b"\0")[:_SAMPLE] or data[:1])
    return data.startswith(_PACKED) or len(_CONTROL.findall(sample)) > len(sample) / 20


def decoded(content: str | bytes) -> str:
    """With its line ends as they are."""
    if isinstance(content, str):
        return content.removeprefix("\ufeff").encode(errors="replace").decode()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # Byte by byte, so that a log which was cut inside a character keeps all its other ones.
        return content.decode("utf-8-sig", "surrogateescape").translate(_AS_WINDOWS)
