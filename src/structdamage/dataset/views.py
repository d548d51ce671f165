"""Configs that show a part of the default config, by selecting its shards and columns."""

COMMERCIAL = "commercial"
BALANCED = "balanced"  # the StructDamage paper's subset. Shards list it among their tasks.
TASK_COLUMNS = {
    "surface": ("image", "label"),
    "damage": ("image", "damaged"),
    "detection": ("image_id", "image", "width", "height", "objects"),
    "segmentation": ("image", "mask"),
}
VIEWS = (COMMERCIAL, BALANCED, *TASK_COLUMNS)
UNLABELLED = "unlabelled"
# Ends the group of an unlabelled row that has labelled relatives, so that no group spans two splits.
UNLABELLED_MARK = "-u"
BUFFER = "buffer"  # on the seam between two splits, so nobody trains or tests on it
LABELLED_SPLITS = ("train", "validation", "test")
SPLITS = (*LABELLED_SPLITS, BUFFER, UNLABELLED)
# Who made a row's labels
BY_SOURCE = "source"
BY_MODEL = "model"  # and no person has confirmed them
BY_CORRECTION = "correction"
