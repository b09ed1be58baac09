"""The `[machine]` table, which makes a home a machine's."""

from pathlib import Path

from doorstep.config.section import Section, SecureUrl


class MachineSettings(Section):
    control_plane: SecureUrl
    """The address of the Doorstep that knows who each sender is."""
    token_file: Path
    """The file that holds the token from `doorstep machine enrol`."""
