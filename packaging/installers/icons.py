"""The application's icon in each system's format, drawn from its SVG."""

import struct

from installers.application import ICON

_ICO_SIZES = (16, 24, 32, 48, 64, 256)
_ICNS_TYPES = {b"ic11": 32, b"ic12": 64, b"ic07": 128, b"ic08": 256, b"ic09": 512, b"ic10": 1024}


def png(size: int) -> bytes:
    # Not at the top: the spec imports the targets' modules, and PyInstaller wants Qt left unloaded.
    from PySide6.QtCore import QBuffer, Qt
    from PySide6.QtGui import QImage, QImageWriter, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(size, size, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def ico() -> bytes:
    """Returns a Windows icon of several sizes. Qt's own writers hold one size to a file."""
    images = [png(size) for size in _ICO_SIZES]
    directory = struct.pack("<3H", 0, 1, len(images))
    offset = len(directory) + 16 * len(images)
    for size, image in zip(_ICO_SIZES, images, strict=True):
        directory += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(image), offset)
        offset += len(image)
    return directory + b"".join(images)


def icns() -> bytes:
    return _block(b"icns", b"".join(_block(kind, png(size)) for kind, size in _ICNS_TYPES.items()))


def _block(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">4sI", kind, 8 + len(content)) + content
