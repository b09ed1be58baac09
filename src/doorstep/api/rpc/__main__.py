"""Prints what `control.openrpc.json` should hold."""

import json
import sys

from doorstep.api.rpc.methods import document

sys.stdout.write(json.dumps(document(), indent=2) + "\n")
