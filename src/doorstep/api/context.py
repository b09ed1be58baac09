"""What the routes of one server share."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from doorstep.api.allowances import Streams, VisitorRate
from doorstep.channels.web import WebSettings
from doorstep.redaction import Redactor
from doorstep.settings import Settings
from doorstep.store import Store


@dataclass(frozen=True)
class Context:
    store: Store
    settings: Settings
    redact: Redactor
    streams: Streams = field(default_factory=Streams)
    visitor_rate: VisitorRate = field(default_factory=VisitorRate)

    @property
    def web_surfaces(self) -> list[str]:
        surfaces = self.settings.surfaces if self.settings.surfaces_enabled else {}
        return [name for name, table in surfaces.items() if isinstance(table, WebSettings)]


def context_of(request: HTTPConnection) -> Context:
    context: Context = request.app.state.context
    return context
