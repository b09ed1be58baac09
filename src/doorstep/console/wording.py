"""The core's codes, in words. A code that has none here is shown as it is."""

from doorstep.channels.contract import Fault
from doorstep.outbox.queue import UNCONFIRMED
from doorstep.runs.origins import Origin

# Where there is a pair, its second half is the tone of the badge.
DISPOSITIONS = {
    "SUBMITTED": ("Started a run", "good"),
    "INPUT_DELIVERED": ("Answered a question", "good"),
    "COMMAND_HANDLED": ("Command", "good"),
    "REJECTED_UNPAIRED": ("Not linked", "caution"),
    "REJECTED_LOCKED": ("Locked out", "caution"),
    "REJECTED_RATE": ("Too fast", "caution"),
    "REJECTED_UNVERIFIED": ("Not verified", "caution"),
    "REJECTED_ACTIVE_RUN": ("Busy", "caution"),
    "REJECTED_ADMISSION": ("Not admitted", "caution"),
    "IGNORED_MEDIA": ("Media ignored", ""),
    "IGNORED_CHAT_KIND": ("Chat ignored", ""),
    "IGNORED_UNREADABLE": ("Unreadable", ""),
    "IGNORED_AUTOMATIC": ("Automatic", ""),
    "IGNORED_EVENT": ("No workflow", ""),
    "FAILED": ("Failed", "danger"),
}
HEALTH = {
    "healthy": ("Healthy", "good"),
    "failing": ("Failing", "danger"),
    "not_reading": ("Not reading", "caution"),
    "revoked": ("Revoked", ""),
}
RUN_STATES = {
    "waiting": ("Queued", ""),
    "queued": ("Working", "good"),
    "running": ("Working", "good"),
    "parked": ("Waiting", "caution"),
}
FIRING_STATES = RUN_STATES | {
    "pending": ("Queued", ""),
    "refused": ("Not started", "caution"),
    "completed": ("Done", "good"),
    "failed": ("Failed", "danger"),
    "stopped": ("Stopped", ""),
}
STEPS = {
    "received": ("Message received", ""),
    "workflow.refused": ("Workflow not started", "caution"),
    "run.queued": ("Run queued", ""),
    "run.joined": ("Another message joined the run", ""),
    "run.started": ("Agent started", ""),
    "run.parked": ("Waiting for a person", "caution"),
    "run.completed": ("Agent answered", "good"),
    "run.failed": ("Run failed", "danger"),
    "run.stopped": ("Run stopped", "caution"),
    "tool.started": ("Tool called", ""),
    "reply.sent": ("Reply delivered", "good"),
    "reply.failed": ("Reply failed", "danger"),
}
REPLY_REMEDIES: dict[str, str] = {
    Fault.UNAUTHORIZED: "The service refused the surface’s token. Replace it, then retry.",
    Fault.RATE_LIMITED: "The service was limiting sends. Retry in a while.",
    Fault.TIMEOUT: "The service did not answer in time. Retry once it is back.",
    Fault.UNREACHABLE: "The service could not be reached. Check the network, then retry.",
    Fault.SERVER_ERROR: "The service had an error of its own. Retry once it is back.",
    Fault.BLOCKED: "The recipient has blocked the bot or left. Retry once they are back.",
    Fault.REJECTED: "The service refused this message. The operator’s log may say why.",
    UNCONFIRMED: "A part of it may not have arrived. A retry sends all of it again.",
}
_CLIENTS = {"api": "API", "cli": "Terminal"}


def origin(source: Origin) -> str:
    if source.workflow:
        return f"Workflow {source.workflow}"
    name = source.surface_id or source.client
    return _CLIENTS.get(name, name.capitalize())


def step(what: str) -> tuple[str, str]:
    return STEPS.get(what) or (what.replace(".", " ").capitalize(), "")
