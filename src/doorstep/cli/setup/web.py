"""The chat page, which needs no account anywhere, and the two flags that let any surface in."""

from doorstep.cli.setup.draft import Draft

FLAGS = ("surface_api_enabled", "surface_worker_enabled")


def add(draft: Draft) -> None:
    switched_off = any(draft.get(flag) not in (None, True) for flag in FLAGS)
    if not switched_off and draft.add("", **dict.fromkeys(FLAGS, True)):
        draft.news.append("Turned surfaces on.")
    if not draft.has_surface("web"):
        draft.add("surfaces.web", kind="web")
        draft.news.append("Added the surface `web`: a chat page.")
