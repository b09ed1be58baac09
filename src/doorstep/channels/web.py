"""The `web` surface. Browsers call the API's chat page, so there is no service to connect to."""

from doorstep.channels.contract import SurfaceSettings


class WebSettings(SurfaceSettings):
    pass
