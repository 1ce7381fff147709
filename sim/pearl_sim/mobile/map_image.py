"""Which pixels of a Nav2 map's image are free, and which are walls."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

MAX_PIXELS = 25_000_000

# Map savers write these two greys, and with their own `free_thresh` of 0.25 both would count as free.
_UNKNOWN, _FREE = 205, 254
_MIDWAY = (_UNKNOWN + _FREE) / 2
_UNKNOWN_SPREAD = 8  # how far a palette, another bit depth or compression moves the grey of unknown cells
_WEB_UNKNOWN = 204  # the web palette has neither grey, so it dithers both between this and white
_MIN_DITHER_SHARE, _MIN_DITHER_DOTS = 0.002, 20  # dithering changes up to one pixel in 51

Shades = NDArray[np.float32]
Mask = NDArray[np.bool_]


def free_and_occupied(
    file: Path, mode: str, negate: bool, free_thresh: float, occupied_thresh: float, exact_grey: bool = False
) -> tuple[Mask, Mask]:
    """As Nav2 has them, but no cell that was saved as unknown is free. ValueError says why an image is of no use.

    With `exact_grey`, a cell counts as unknown only if it has just the grey that map savers write.
    """
    shade, opaque = _read_image(file)
    if mode == "raw":
        known = opaque & (shade <= 100)
        return known & ((shade == 0) | (shade < 100 * free_thresh)), known & (shade > 100 * occupied_thresh)
    lightness = 255 - shade if negate else shade
    free = opaque & (255 - lightness < 255 * free_thresh)
    if exact_grey:
        free &= (mode != "trinary") | ((np.rint(shade) != _UNKNOWN) & (np.rint(lightness) != _UNKNOWN))
    # In scale mode a saver marks unknown cells as transparent, if the format allows, and a grey is then a cost.
    elif (mode == "trinary" or opaque.all()) and (abs(lightness - _UNKNOWN) <= _UNKNOWN_SPREAD).any():
        free &= _known(lightness)
    return free, opaque & (255 - lightness > 255 * occupied_thresh)


def _known(lightness: Shades) -> Mask:
    """The pixels that are nearer to the grey of free cells than to that of unknown ones."""
    white, pale = lightness > _MIDWAY, lightness > _UNKNOWN / 2
    greys = np.flatnonzero(np.bincount(np.rint(lightness[pale]).astype(np.uint8)))
    if len(greys) > _UNKNOWN_SPREAD:  # compression leaves ripples beside each wall
        return white & (_mean_around(lightness, pale) > _MIDWAY)
    if _WEB_UNKNOWN in greys:
        grey_dots, white_dots = _lone(pale & ~white), _lone(white)
        if grey_dots.sum() + white_dots.sum() > max(_MIN_DITHER_SHARE * pale.sum(), _MIN_DITHER_DOTS):
            return (white | grey_dots) & (_mean_around(lightness, pale) > _MIDWAY)
    return white


def _lone(mask: Mask) -> Mask:
    return mask & (ndimage.convolve(mask.view(np.uint8), np.ones((3, 3))) == 1)


def _mean_around(lightness: Shades, counted: Mask) -> Shades:
    total, share = (ndimage.uniform_filter(each, 3) for each in (lightness * counted, counted.astype(np.float32)))
    return total / np.maximum(share, 1e-6)


def _read_image(file: Path) -> tuple[Shades, Mask]:
    """Each pixel's shade from 0 to 255, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
            image = Image.open(file)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it may have at most {MAX_PIXELS:,} pixels; crop it, or save it coarser")
            if image.mode.startswith("I"):  # 16 bits
                shade = (np.asarray(image) / 257).astype(np.float32)
                return shade, np.ones(shade.shape, bool)
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"cannot use {file}: {getattr(error, 'strerror', None) or error}") from None
    return pixels[..., :3].mean(axis=2, dtype=np.float32), pixels[..., 3] == 255
