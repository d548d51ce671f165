"""The declaration of a source. Catalogue entries and users' `source.toml` share it."""

from typing import Annotated, Any, Literal

import msgspec

from structdamage.licenses.terms import UNKNOWN, Terms, combine, permitted, terms_of

DEFAULT_CONFIG = "structdamage"
Split = Literal["train", "validation", "test"]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class Download(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    url: str
    file: str = ""  # empty when the URL is a host's list of files
    # git: is the id of a git blob
    checksum: Annotated[str, msgspec.Meta(pattern="^((md5|sha256|git):[0-9a-fA-F]+)?$")] = ""
    size_bytes: int | None = msgspec.field(default=None, name="size")


class Citation(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    authors: tuple[str, ...] = ()
    title: str = ""
    year: int | None = None
    doi: str = ""
    url: str = ""

    @property
    def short_authors(self) -> str:
        """At most three names. As in BibTeX, the author "others" stands for more."""
        named = [name for name in self.authors[:3] if name != "others"]
        if len(named) < len(self.authors):
            return ", ".join(named) + " et al."
        return ", ".join(named)

    @property
    def link(self) -> str:
        return f"https://doi.org/{self.doi}" if self.doi else self.url


class Source(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    origin: Literal["publisher", "repackaged", "user"] = "user"
    publisher: str = ""  # shared by releases of one publisher
    # Sources whose pictures it holds as crops, which no search finds
    contains: tuple[str, ...] = ()
    synthetic: bool = False

    # Who made it
    title: str = ""
    attribution: str = ""
    citation: Citation = Citation()
    country: str = ""
    device: str = ""

    # Under what terms
    license: str = UNKNOWN
    evidence: str = ""
    conflicts: tuple[str, ...] = ()
    notice: str = ""
    permission: str = ""
    commercial_use: bool | None = None
    redistributable: bool | None = None
    # What the licenses.csv of an export of ours says of its pictures. No setting loosens it.
    listed_terms: tuple[Terms, ...] = ()
    listed_credits: tuple[str, ...] = ()

    # Where to get it
    downloads: tuple[Download, ...] = ()
    manual_download: str = ""
    images: int | None = None  # in a complete download

    # How its files are arranged
    established: Literal["real files", "documented", "detected"] = "detected"
    layout: dict[str, str] = {}  # pattern at the end of a path -> source_path
    format: str | tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()  # files and archives that are no part of the data
    name_encoding: str = "utf-8"

    # What its annotations mean
    labels: dict[str, str] = {}
    classes: tuple[str, ...] = ()  # YOLO's names, by number
    annotated_for: tuple[str, ...] = ()
    surface: str | dict[str, str] | None = None  # or: pattern over the path -> surface
    annotation_frame: Literal["upright", "stored"] = "upright"
    box_origin: Literal[0, 1] | None = None
    rescale_annotations: bool = False
    mask_type: Literal["binary", "inverted", "values"] | None = None
    mask_style: Literal["exact", "coarse", "centreline"] = "exact"
    class_overrides_mask: bool = False
    bad_annotations: dict[str, str] = {}  # pattern over the path -> what is wrong
    unsettled: str = ""  # shown while any label is mapped to "ignore"

    # How its rows are arranged
    config: str = DEFAULT_CONFIG
    group: str = ""
    group_block: Annotated[int, msgspec.Meta(gt=0)] | None = None
    group_is_hint: bool = False  # followed only as far as the splits stay usable
    group_basis: str = ""
    split: Split | Literal["official"] | None = None
    split_names: dict[str, Split] = {}
    tile: Annotated[int, msgspec.Meta(ge=16)] | None = None
    tile_overlap: bool = True  # or else the last tiles of each row and column are smaller
    mm_per_px: Positive | None = None
    fps: Positive | None = None

    @property
    def terms(self) -> Terms:
        """Those of its licence, after any recorded permission or ban, and those it lists."""
        stated = permitted(
            terms_of(self.license),
            commercial_use=self.commercial_use,
            redistributable=self.redistributable,
        )
        return combine([stated, *self.listed_terms]) if self.listed_terms else stated

    @property
    def credit(self) -> str:
        return "; ".join(dict.fromkeys([self._own_credit, *self.listed_credits]))

    @property
    def _own_credit(self) -> str:
        if self.attribution:
            return self.attribution
        cited = self.citation
        details = [self.title or self.name, cited.short_authors, cited.year, cited.link]
        return ", ".join(str(detail) for detail in details if detail)

    @property
    def formats(self) -> tuple[str, ...]:
        return (self.format,) if isinstance(self.format, str) else self.format

    @property
    def grouping(self) -> str:
        """How its groups are known."""
        if self.group_basis:
            return self.group_basis
        if self.group == "folder":
            return "Folders"
        if self.group:
            return "Names"
        if self.tile:
            return "The parent photo"
        if "sequences" in self.formats:
            return "The specimen"
        return "Pixels only"

    def summary(self) -> dict[str, Any]:
        """What the catalogue shows of it."""
        terms = self.terms
        return {
            "name": self.name,
            "title": self.title,
            "attribution": self.credit,
            "country": self.country,
            "device": self.device,
            "config": self.config,
            "images": self.images,
            "license": terms.license,
            "commercial_use": terms.commercial_use,
            "redistributable": terms.redistributable,
            "evidence": self.evidence,
            "conflicts": list(self.conflicts),
            "established": self.established,
            "groups": self.grouping,
            "labels": [f"{label} = {target}" for label, target in self.labels.items()],
            "downloads": [download.url for download in self.downloads],
            "manual_download": self.manual_download,
        }
