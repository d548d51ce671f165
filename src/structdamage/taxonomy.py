"""The surface classes and the damage classes. Both lists are append-only: position is id."""

from typing import NamedTuple

SURFACES = ("brick", "cob", "concrete", "decks", "pavements", "road", "stone", "tile", "walls")


class DamageClass(NamedTuple):
    name: str
    parent: str | None = None
    is_damage: bool | None = True


CLASSES = (
    DamageClass("background", is_damage=False),
    DamageClass("crack"),
    DamageClass("longitudinal_crack", "crack"),
    DamageClass("transverse_crack", "crack"),
    DamageClass("alligator_crack", "crack"),
    DamageClass("block_crack", "crack"),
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
    DamageClass("washout", "weathering"),
    DamageClass("surface_dissolution", "weathering"),
    DamageClass("discolouration"),
    DamageClass("material_loss"),
    DamageClass("vegetation"),
    DamageClass("moss", "vegetation"),
    DamageClass("shear_damage"),
    DamageClass("flexural_damage"),
    DamageClass("collapse"),
    DamageClass("patch", is_damage=False),
    DamageClass("longitudinal_patch", "patch", False),
    DamageClass("transverse_patch", "patch", False),
    DamageClass("applied_patch", "patch", False),
    DamageClass("inlaid_patch", "patch", False),
    DamageClass("sealed_crack", "patch", False),
    DamageClass("worn_marking", is_damage=False),
    DamageClass("worn_lane_line", "worn_marking", False),
    DamageClass("worn_crosswalk", "worn_marking", False),
    DamageClass("graffiti", is_damage=False),
    DamageClass("formwork_remains", is_damage=False),
    DamageClass("street_inventory", is_damage=False),
    DamageClass("manhole", "street_inventory", False),
    DamageClass("bearing", is_damage=False),
    DamageClass("expansion_joint", is_damage=False),
    DamageClass("drainage", is_damage=False),
    DamageClass("protective_equipment", is_damage=False),
    DamageClass("joint_tape", is_damage=False),
    DamageClass("control_point", is_damage=False),
)
NAMES = tuple(entry.name for entry in CLASSES)
IDS = {name: index for index, name in enumerate(NAMES)}
BACKGROUND, OTHER, IGNORE = IDS["background"], IDS["other"], 255

# What a source's label may be mapped to, beside a class or a surface.
UNDAMAGED = "undamaged"
IGNORED = "ignore"  # says nothing about damage; in a mask, the value 255
LABEL_TARGETS = (*NAMES, *SURFACES, UNDAMAGED, IGNORED)


def is_a(class_id: int, ancestor_id: int) -> bool:
    """Whether a class is the other one or a kind of it."""
    return class_id == ancestor_id or CLASSES[class_id].parent == NAMES[ancestor_id]


def without_direction(class_id: int) -> int:
    """The class that stays true when the picture is given a quarter turn."""
    name, parent, _ = CLASSES[class_id]
    return IDS[parent] if parent and name.startswith(("longitudinal", "transverse")) else class_id
