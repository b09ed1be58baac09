"""The `[tools.NAME]` tables."""

from doorstep.config.section import Section


class ToolServerSettings(Section):
    pass
