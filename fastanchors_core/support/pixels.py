"""Any picture as the 8-bit RGB pixels that a viewer shows."""

import io
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageCms, ImageOps

from fastanchors_core.errors import FastAnchorsError, brief
from fastanchors_core.types import Pixels

MAX_PIXELS = 64_000_000
# Pillow knows more, but hands some of them to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
_KINDS = "JPEG, PNG, WebP, GIF, BMP or TIFF"


def read_pixels(x: Any) -> Pixels:
    """From an array, a Pillow image, a path, or a file's bytes."""
    if isinstance(x, str | os.PathLike):
        try:
            content = Path(x).read_bytes()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise FastAnchorsError(f"The picture {x} cannot be read: {cause}.") from error
        return decode(content, Path(x).name)
    if isinstance(x, bytes):
        return decode(x, "The file")
    if isinstance(x, Image.Image):
        return _as_shown(x, "The picture")
    if not hasattr(x, "__array__"):
        raise FastAnchorsError(
            f"A picture is an array, a Pillow image, a path or a file's bytes, not {brief(x)}."
        )
    return _from_array(np.asarray(x))


def read_for_function(x: Any) -> Pixels:
    """As `read_pixels`, but an array is never converted.

    A function that was written for the array's own form would misread any other without failing.
    """
    pixels = read_pixels(x)
    if isinstance(x, str | os.PathLike | bytes | Image.Image):
        return pixels
    given = np.asarray(x)
    if (given.dtype, given.shape) == (pixels.dtype, pixels.shape):
        return pixels
    top = _white(given.dtype)
    steps = []
    if top != 255:
        factor = "* 255" if top == 1 else "/ 257"
        undone = "batch / 255" if top == 1 else "batch * 257.0"
        steps.append((f"np.rint(picture {factor}).astype('uint8')", undone))
    elif given.dtype != np.uint8:
        steps.append(("picture.astype('uint8')", f"batch.astype('{given.dtype}')"))
    if given.shape[2:] == (4,):
        steps.append(("picture[..., :3]", "np.insert(batch, 3, 255, axis=3)"))
    elif given.shape != pixels.shape:
        steps.append(("np.dstack([picture] * 3)", f"batch[..., {0 if given.ndim == 2 else ':1'}]"))
    converting, undoing = (" and then ".join(codes) for codes in zip(*steps, strict=True))
    raise FastAnchorsError(
        f"The picture is a {given.dtype} array of shape {given.shape}, but your model gets uint8 "
        f"arrays of RGB from 0 to 255, which it might misread. Convert the picture with "
        f"{converting}. If the model expects the old form, wrap it in a function that gives it "
        f"{undoing}."
    )


def is_one_picture(x: Any) -> bool:
    """Whether this is a single picture that could be mistaken for a list of them."""
    is_array = isinstance(x, np.ndarray) and (x.ndim == 2 or (x.ndim == 3 and x.shape[2] <= 4))
    return is_array or isinstance(x, str | bytes)


def decode(content: bytes, name: str) -> Pixels:
    """An image file. Its size is checked before anything is unpacked."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise _too_large(name, "has far too many pixels") from error
    except Exception as error:
        what = "is no picture that can be read" if content else "is empty"
        raise FastAnchorsError(f"{name} {what}. Save it as {_KINDS}.") from error
    return _as_shown(image, name)


def encode_png(pixels: np.ndarray[Any, Any]) -> bytes:
    """Without any loss."""
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _too_large(name: str, what: str) -> FastAnchorsError:
    return FastAnchorsError(
        f"{name} {what}, but the limit is {MAX_PIXELS // 10**6} megapixels. Scale it down."
    )


def _check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name, f"has {width:,} × {height:,} pixels")
    if not width * height:
        raise FastAnchorsError(f"{name} has no pixels.")


def _as_shown(image: Image.Image, name: str) -> Pixels:
    _check_size(name, *image.size)
    try:
        image.load()
    except Exception as error:
        raise FastAnchorsError(
            f"{name} is cut off or damaged ({error}). Copy or save it again."
        ) from error
    with suppress(Exception):  # viewers ignore an orientation that they cannot read
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        greys = np.asarray(image)
        # Mode I has no white of its own. Pillow takes it for 255, unless 16 bits were put in it.
        if image.mode == "I" and greys.min() >= 0 and 255 < greys.max() <= 65535:
            greys = greys.astype(np.uint16)
        return _from_array(greys)
    colours = _in_srgb(image)
    if image.has_transparency_data:
        white = Image.new("RGB", image.size, "white")
        colours = Image.composite(colours, white, image.convert("RGBA").getchannel("A"))
    return np.array(colours)


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB").convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError, OSError):  # as viewers do, go on without a bad profile
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            image = converted or image
    return image.convert("RGB")


def _from_array(array: np.ndarray[Any, Any]) -> Pixels:
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4):
        raise FastAnchorsError(
            f"The picture has the shape {array.shape}, but must be (height, width) or (height, "
            "width, 3 or 4). Put the channels last, and use explain_many for several pictures."
        )
    _check_size("The picture", array.shape[1], array.shape[0])
    array = _eight_bits(array)
    if array.shape[2] == 4:
        return _as_shown(Image.fromarray(array), "The picture")
    return np.array(np.broadcast_to(array, (*array.shape[:2], 3)), order="C")


def _white(dtype: np.dtype[Any]) -> int | None:
    return {"b": 1, "f": 1, "i": 255, "u": 65535 if dtype.itemsize == 2 else 255}.get(dtype.kind)


def _eight_bits(array: np.ndarray[Any, Any]) -> Pixels:
    if array.dtype == np.uint8:
        return array
    top = _white(array.dtype)
    if top is None or not (array.min() >= 0 and array.max() <= top):
        span = "" if top is None else f" from {array.min():g} to {array.max():g}"
        raise FastAnchorsError(
            f"The picture holds {array.dtype} values{span}, but must hold whole numbers from 0 to "
            "255 or fractions from 0 to 1. Leave any normalising to the model."
        )
    return np.asarray(np.rint(array * np.float32(255 / top)), dtype=np.uint8)
