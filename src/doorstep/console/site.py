"""Every route of the console, for one configuration."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from doorstep.api.pages import origins
from doorstep.config.secrets import Secrets
from doorstep.console import live
from doorstep.console.addresses import ROOT
from doorstep.console.pages import (
    activity,
    assets,
    cards,
    channels,
    conversations,
    device,
    people,
    sign_in,
    spend,
    workflows,
)
from doorstep.console.routing import Routes
from doorstep.console.visit import Visit
from doorstep.errors import NotFound
from doorstep.settings import Settings

_last = Routes()


def routes(settings: Settings, secrets: Secrets) -> list[BaseRoute]:
    parts = [sign_in, assets, cards, conversations, activity, workflows, spend, people, device]
    if settings.surfaces_enabled:
        parts.append(channels)
    found: list[BaseRoute] = [route for part in parts for route in part.routes]
    if settings.oidc:
        from doorstep.console import oidc

        found += oidc.routes(settings.oidc, secrets)
    entrances = [Route(path, _to_console) for path in ("/", ROOT)]
    return [*entrances, *found, WebSocketRoute(f"{ROOT}/live", live.follow), *_last]


async def _to_console(request: Request) -> Response:
    visit = Visit(request)
    origins.check_host(request, visit.settings.server)
    return visit.redirect("/")


@_last.get("/{rest:path}")
async def no_such_page(visit: Visit) -> Response:
    raise NotFound("page", "Check the address.")
