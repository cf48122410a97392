"""A picture of a screen: its signs, whether its text may have changed, and its form for OCR."""

from PIL import Image, ImageChops, ImageFilter

from ....profiles.displays import Region

TOLERANCE = 24
"""How far each of red, green and blue may be from what is looked for, out of 255."""
LEAST_PIXELS = 16
"""A colour counts if this many pixels have it. The edge of a letter can have any colour."""
SPINNER = 24
"""A change that fits in a square of this side is taken for a spinner or a caret, and is not worth a new reading."""
ENLARGE = 2
"""Tesseract misreads letters of the size that a screen has."""


def cut(screen: Image.Image, region: Region) -> Image.Image:
    left, top, width, height = region
    return screen.crop((left, top, left + width, top + height))


def _near(first: Image.Image, second: Image.Image) -> int:
    """How many of their pixels are alike."""
    red, green, blue = ImageChops.difference(first, second).split()
    return sum(ImageChops.lighter(ImageChops.lighter(red, green), blue).histogram()[: TOLERANCE + 1])


def has_colour(area: Image.Image, colour: str) -> bool:
    return _near(area, Image.new("RGB", area.size, colour)) >= min(LEAST_PIXELS, area.width * area.height)


def has_picture(area: Image.Image, picture: Image.Image) -> bool:
    width, height = picture.size
    corners = ((x, y) for y in range(area.height - height + 1) for x in range(area.width - width + 1))
    return any(_near(cut(area, (x, y, width, height)), picture) == width * height for x, y in corners)


def text_may_differ(before: Image.Image, after: Image.Image) -> bool:
    left, top, right, bottom = ImageChops.difference(before, after).getbbox() or (0, 0, 0, 0)
    return max(right - left, bottom - top) > SPINNER


def as_print(area: Image.Image) -> Image.Image:
    """Large black letters on white, whatever their colour and background.

    Tesseract picks one threshold for a whole picture, and so loses grey text wherever a window has two backgrounds.
    """
    grey = area.convert("L")
    background = grey.reduce(2).filter(ImageFilter.MedianFilter(9)).resize(grey.size)
    ink = ImageChops.difference(grey, background).resize((area.width * ENLARGE, area.height * ENLARGE))
    return ink.point(lambda level: max(0, 255 - 3 * level // 2))
