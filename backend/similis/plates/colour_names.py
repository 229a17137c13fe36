"""Colours and pairs of them, as people write them."""

from PIL import ImageColor

from similis.errors import SimilisError

Colour = tuple[int, int, int]
"""Gamma-encoded sRGB, 0 to 255."""

_LONGEST_PAIR = 100


def parse_colour(name: str) -> Colour:
    """Read a CSS colour, such as `teal` or `#008080`."""
    try:
        red, green, blue, *opacity = ImageColor.getrgb(name.strip())
        if opacity or max(red, green, blue) > 255:
            raise ValueError(name)
    except ValueError:
        raise SimilisError(
            f"{name!r} is not an opaque colour. Give a CSS name (teal) or a code (#008080)."
        ) from None
    return red, green, blue


def hex_code(colour: Colour) -> str:
    """The colour as `#rrggbb`."""
    return "#" + bytes(colour).hex()


def split_pair(name: str) -> tuple[str, Colour, Colour]:
    """Read `GROUND/FIGURE`, such as `firebrick/paleturquoise`: its plain name and its colours."""
    names = [part.strip().lower() for part in name.split("/")]
    if len(names) != 2 or len(name) > _LONGEST_PAIR:
        raise SimilisError(f"Write a colour pair as GROUND/FIGURE (teal/#ffc0cb), not {name!r}.")
    return "/".join(names), parse_colour(names[0]), parse_colour(names[1])
