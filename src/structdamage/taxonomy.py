"""The surface classes and the damage classes. Both lists are append-only: position is id."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

SURFACES = ("brick", "cob", "concrete", "decks", "pavements", "road", "stone", "tile", "walls")


class DamageClass(NamedTuple):
    name: str
    parent: str | None = None
    is_damage: bool | None = True


CLASSES = (
    DamageClass("background", is_damage=False),
    DamageClass("crack"),
    DamageClass("longitudinal_crack", parent="crack"),
    DamageClass("transverse_crack", parent="crack"),
    DamageClass("alligator_crack", parent="crack"),
    DamageClass("block_crack", parent="crack"),
    DamageClass("damage"),  # of a kind that the source does not tell
    DamageClass("other", is_damage=None),  # a label that nobody has mapped
    DamageClass("pothole"),
    DamageClass("rut"),
    DamageClass("open_joint"),
    DamageClass("spalling"),
    DamageClass("exposed_rebar"),
    DamageClass("corrosion"),
    DamageClass("efflorescence"),
    DamageClass("wet_spot"),
    DamageClass("rock_pocket"),
    DamageClass("hollow_area"),
    DamageClass("cavity"),
    DamageClass("weathering"),
    DamageClass("washout", parent="weathering"),
    DamageClass("surface_dissolution", parent="weathering"),
    DamageClass("discolouration"),
    DamageClass("material_loss"),
    DamageClass("vegetation"),
    DamageClass("moss", parent="vegetation"),
    DamageClass("shear_damage"),
    DamageClass("flexural_damage"),
    DamageClass("collapse"),
    DamageClass("patch", is_damage=False),
    DamageClass("longitudinal_patch", parent="patch", is_damage=False),
    DamageClass("transverse_patch", parent="patch", is_damage=False),
    DamageClass("applied_patch", parent="patch", is_damage=False),
    DamageClass("inlaid_patch", parent="patch", is_damage=False),
    DamageClass("sealed_crack", parent="patch", is_damage=False),
    DamageClass("worn_marking", is_damage=False),
    DamageClass("worn_lane_line", parent="worn_marking", is_damage=False),
    DamageClass("worn_crosswalk", parent="worn_marking", is_damage=False),
    DamageClass("graffiti", is_damage=False),
    DamageClass("formwork_remains", is_damage=False),
    DamageClass("street_inventory", is_damage=False),
    DamageClass("manhole", parent="street_inventory", is_damage=False),
    DamageClass("bearing", is_damage=False),
    DamageClass("expansion_joint", is_damage=False),
    DamageClass("drainage", is_damage=False),
    DamageClass("protective_equipment", is_damage=False),
    DamageClass("joint_tape", is_damage=False),
    DamageClass("control_point", is_damage=False),
)
NAMES = tuple(entry.name for entry in CLASSES)
IDS = {name: index for index, name in enumerate(NAMES)}
BACKGROUND = IDS["background"]
OTHER = IDS["other"]
IGNORE = 255  # in a mask: pixels that count for no class

# What a source's label may be mapped to, beside a class or a surface.
UNDAMAGED = "undamaged"
IGNORED = "ignore"  # says nothing about damage; in a mask, the value 255
LABEL_TARGETS = (*NAMES, *SURFACES, UNDAMAGED, IGNORED)


def is_a(class_id: int, ancestor_id: int) -> bool:
    """Whether a class is the other one or a kind of it."""
    return class_id == ancestor_id or CLASSES[class_id].parent == NAMES[ancestor_id]


def are_alike(first_id: int, second_id: int) -> bool:
    return is_a(first_id, second_id) or is_a(second_id, first_id)


@cache
def names_with_parents(class_ids: tuple[int, ...]) -> tuple[str, ...]:
    names = {name for each in class_ids for name in (NAMES[each], CLASSES[each].parent) if name}
    return tuple(sorted(names, key=IDS.__getitem__))


def without_direction(class_id: int) -> int:
    """The class that stays true when the picture is given a quarter turn."""
    entry = CLASSES[class_id]
    if entry.parent and entry.name.startswith(("longitudinal", "transverse")):
        return IDS[entry.parent]
    return class_id


def split_at_commas(entries: Iterable[str]) -> list[str]:
    """The names of `--classes`: each once, in the order given."""
    names = (name.strip() for entry in entries for name in entry.split(","))
    return list(dict.fromkeys(filter(None, names)))
