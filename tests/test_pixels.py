"""Files and arrays as the pixels that a viewer shows."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from fastanchors_core import FastAnchorsError
from fastanchors_core.readers.files import picture_files
from fastanchors_core.support.pixels import read_pixels

# Black and white in flat blocks, which every mode and a JPEG can hold, and lopsided.
SHAPE = np.kron([[1, 0, 0], [1, 1, 0]], np.ones((16, 16))).astype(np.uint8)
GREYS = SHAPE * 160 + 40
COLOURS = np.dstack([GREYS, 255 - GREYS, GREYS // 2])


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("RGB", "WEBP"),
        ("RGB", "BMP"),
        ("RGBA", "PNG"),
        ("P", "GIF"),
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
    ],
)
def test_colour_modes(mode, kind):
    image = Image.fromarray(COLOURS).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert read_pixels(saved(image, kind, lossless=True)) == pytest.approx(COLOURS, abs=3)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("greys", [GREYS, GREYS.astype(np.uint16) * 257])
def test_grey_of_8_and_16_bits(greys, kind):
    assert (read_pixels(saved(Image.fromarray(greys), kind)) == GREYS[..., None]).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_is_white(mode):
    image = Image.fromarray(np.dstack([0 * COLOURS, 255 * SHAPE]))
    image = image.quantize() if mode == "P" else image.convert(mode)
    assert (read_pixels(saved(image, "PNG")) == 255 * (1 - SHAPE[..., None])).all()


def test_a_phone_photo_is_turned_upright():
    (exif := Image.Exif())[0x0112] = 6
    content = saved(Image.fromarray(np.rot90(GREYS)), "JPEG", exif=exif)
    for given in (content, Image.open(io.BytesIO(content))):
        assert read_pixels(given)[..., 0] == pytest.approx(GREYS, abs=3)


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    content = saved(Image.fromarray(COLOURS[..., ::-1]), "PNG", icc_profile=swapped)
    assert read_pixels(content) == pytest.approx(COLOURS, abs=2)


@pytest.mark.parametrize("array", [COLOURS / 255, COLOURS.astype(int), np.asfortranarray(COLOURS)])
def test_arrays(array):
    assert (read_pixels(array) == COLOURS).all()


def header_only(side):
    """A PNG that claims a size and holds no pixels, so only an early check can name the size."""
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"", "is empty"),
        (b"name,age\n", "no picture that can be read"),
        (saved(Image.effect_noise((99, 99), 50), "JPEG")[:2000], "cut off or damaged"),
        (saved(Image.effect_noise((99, 99), 50), "PNG")[:2000], "cut off or damaged"),
        (header_only(9000), "9,000 × 9,000 pixels, but the limit is 64 megapixels"),
        (header_only(14200), "limit is 64 megapixels"),
        ("missing.png", "missing.png cannot be read"),
        (np.zeros((3, 9, 9)), "channels last"),
        (np.zeros((0, 9, 3)), "no pixels"),
        (COLOURS * 1.0, "from 20 to 215"),
        (np.full((2, 2), np.nan), "nan"),
        (None, "not None"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_usable_picture_is_refused(given, message):
    with pytest.raises(FastAnchorsError, match=message):
        read_pixels(given)


def test_a_folder_gives_its_pictures_by_name(tmp_path):
    with pytest.raises(FastAnchorsError, match="holds no file"):
        picture_files(tmp_path)
    (tmp_path / "a").mkdir()
    for name in ("b.PNG", "a/c.jpg", "._b.png", "notes.txt"):
        (tmp_path / name).touch()
    assert picture_files(tmp_path) == [tmp_path / "a" / "c.jpg", tmp_path / "b.PNG"]
