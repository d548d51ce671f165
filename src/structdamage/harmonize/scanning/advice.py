"""What a user should know about a source after a build, with the line that would mend it."""

import difflib
import json
from collections import Counter

from structdamage.builders.declarations import SETTINGS_FILE, catalogue_names
from structdamage.builders.files.walk import globs
from structdamage.dataset.source import Source
from structdamage.harmonize.records import LeftOut, Record
from structdamage.licenses.terms import UNKNOWN
from structdamage.taxonomy import IGNORED

_ROUTINE = ("system-file", "not-used", "same-file", "excluded")
_LISTED_LABELS = 12


def advise(source: Source, records: list[Record], left_out: list[LeftOut]) -> list[str]:
    return [*_on_source(source, records), *_on_files(source, records, left_out)]


def _on_source(source: Source, records: list[Record]) -> list[str]:
    advice = []
    if source.origin == "user":
        if close := difflib.get_close_matches(source.name.lower(), catalogue_names(), 1, 0.8):
            advice.append(f"read as your own data. If it is {close[0]}, give its folder that name.")
    elif source.established == "detected" and not source.formats:
        advice.append("its layout is not published, so the format was detected. Check the report.")
    if source.license == UNKNOWN and not source.permission:
        advice.append(
            "its licence is unknown, so nothing is permitted. If you know it, write in"
            f' {SETTINGS_FILE}: license = "CC-BY-4.0" (any SPDX id), or "proprietary" for your own.'
        )
    if source.unsettled and IGNORED in source.labels.values():
        advice.append(source.unsettled)
    unmapped = Counter(
        name for record in records if record.labels for name in record.labels.unmapped
    )
    if unmapped:
        names = [
            json.dumps(name, ensure_ascii=False) for name, _ in unmapped.most_common(_LISTED_LABELS)
        ]
        advice.append(
            f"{len(unmapped)} labels have no class, and are kept in source_labels. Map them in"
            f' {SETTINGS_FILE}, to a class or "undamaged": [labels] '
            + ", ".join(f'{name} = "crack"' for name in names)
        )
    if (
        source.group not in ("", "folder", "source")
        and records
        and not any(r.group for r in records)
    ):
        advice.append(f"group = '{source.group}' matches no path, such as {records[0].path}.")
    masked = [record.labels for record in records if record.labels and record.labels.mask]
    if len(masked) > 2 and not any(labels.types for labels in masked):
        advice.append(f"all {len(masked)} masks are empty. Check mask_type in {SETTINGS_FILE}.")
    if records and not any(record.labels for record in records):
        advice.append("no annotations were found, so all its rows are in the split `unlabelled`.")
    return advice


def _on_files(source: Source, records: list[Record], left_out: list[LeftOut]) -> list[str]:
    advice = []
    for pattern in source.exclude:
        if not any(map(globs((pattern,)).match, (file.path for file in left_out))):
            advice.append(f"exclude = {pattern!r} matches no source_path, so it removed nothing.")
    present = len(records) + sum(file.is_image for file in left_out)
    if source.images and present < source.images and not source.tile:
        advice.append(f"partial: {present:,} of its {source.images:,} images are here.")
    faults = [(r.path, r.problem) for r in records if r.problem]
    faults += [
        (file.path, file.reason)
        for file in left_out
        if not file.reason.startswith(_ROUTINE)
        and (file.is_image or "outside-layout" not in file.reason)
    ]
    counts = Counter(reason.partition(":")[0] for _, reason in faults)
    for path, reason in sorted(faults):
        if count := counts.pop(reason.partition(":")[0], 0):
            more = f" ({count - 1:,} more like it are in the manifest)" if count > 1 else ""
            advice.append(f"{path}: {reason}{more}.")
    return advice
