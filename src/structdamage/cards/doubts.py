"""What speaks against a source's licence, for readers who get only some of the rows."""

from collections.abc import Container

from structdamage.dataset.info import Info, Suspicion


def doubts(info: Info, source: str, *, credited: Container[str]) -> list[str]:
    """Like `Info.doubts`, but pictures of a source that is not `credited` are not counted."""
    texts = list(info.sources[source].conflicts)
    for suspicion in info.suspicions:
        if suspicion.source != source:
            continue
        if suspicion.origin in credited:
            texts.append(str(suspicion))
        else:
            texts.append(without_counts(suspicion, info))
    return texts


def without_counts(suspicion: Suspicion, info: Info) -> str:
    """The warning outlives the traced rows. It names the origin only if that is catalogued."""
    origin = f"{suspicion.origin} ({suspicion.origin_license})"
    if info.sources[suspicion.origin].origin == "user":
        origin = "a source with stricter terms"
    return (
        f"The licence claim of {suspicion.source} is suspect: pictures of it that are not here"
        f" trace to {origin}, and these may be from it too."
    )
