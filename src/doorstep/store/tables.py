"""Every table. Times are seconds since 1970, money is micro-dollars, and lists are JSON text.

Partial indexes test for NULL, not for a state: both databases use such an index whatever the
statement's parameters are.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
    true,
)
from sqlalchemy.schema import SchemaItem

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_name)s_unique",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def _required(name: str, *definition: Any, **options: Any) -> Column[Any]:
    return Column(name, *definition, nullable=False, **options)


def _counter(name: str) -> Column[int]:
    return _required(name, BigInteger, server_default=text("0"))


def _flag(name: str) -> Column[bool]:
    return _required(name, Boolean, server_default=false())


def _serial() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _part_of(parent: str) -> ForeignKey:
    return ForeignKey(f"{parent}.id", ondelete="CASCADE")


def _one_of(column: str, values: str) -> CheckConstraint:
    listed = ", ".join(f"'{value}'" for value in values.split())
    return CheckConstraint(f"{column} IN ({listed})", name=f"{column}_known")


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(
        name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where)
    )


people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    _required("folded_name", Text),
    Column("email", Text),
    _required("roles", Text),
    _required("scopes", Text),  # beside those of the roles
    Column("daily_cost", BigInteger),
    Column("monthly_cost", BigInteger),
    _required("created_at", Double),
    Column("provider_subject", Text),  # at the identity provider
    Column("signed_in_at", Double),
    Column("removed_at", Double),
    _partial("people_by_subject", "provider_subject", where="removed_at IS NULL", unique=True),
    _partial("people_by_name", "folded_name", where="removed_at IS NULL", unique=True),
    _partial("people_by_email", "email", where="removed_at IS NULL", unique=True),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    _required("person_id", Text, ForeignKey("people.id")),
    _required("kind", Text),
    _required("name", Text),
    _required("secret_hash", Text, unique=True),
    _required("granted_scopes", Text),
    _required("created_at", Double),
    Column("expires_at", Double),
    Index("tokens_of_person", "person_id"),
    _one_of("kind", "api browser login invitation"),
)

machines = Table(
    "machines",
    metadata,
    Column("id", Text, primary_key=True),
    _required("name", Text),
    _required("channels", Text),
    _required("secret_hash", Text, unique=True),
    _required("created_at", Double),
    Column("connected_at", Double),
    Column("revoked_at", Double),
    _partial("machines_by_name", "name", where="revoked_at IS NULL", unique=True),
)

devices = Table(
    "devices",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("platform", Text),
    _required("push_provider", Text),
    Column("account", Text),
    Column("handle", Text),
    Column("pairing_url", Text),
    Column("cursor", Text),
    Column("read_at", Double),
    Column("fault", Text),
    Column("advice", Text),
    Column("paused_until", Double),
    Column("person_id", Text),  # from here on, a browser's
    Column("token_id", Text, _part_of("tokens"), unique=True),
    Column("subscription", Text),
    _required("created_at", Double),
    Column("revoked_at", Double),
    Index("devices_of_person", "person_id"),
    _one_of("kind", "surface browser"),
)

# The public half alone: the api role hands it to browsers, and may be on another host.
push_keys = Table(
    "push_keys",
    metadata,
    Column("provider", Text, primary_key=True),
    _required("public_key", Text),
)

links = Table(
    "links",
    metadata,
    Column("id", Text, primary_key=True),
    _required("channel", Text),
    _required("identity", Text),
    Column("name", Text),
    _required("person_id", Text, ForeignKey("people.id")),
    _required("granted_scopes", Text),
    Column("delegate", Text),  # who holds it, if not the person
    Column("address", Text),  # the private chat, once it is known
    Column("surface_id", Text),  # which carries that chat, unless the channel is a surface itself
    Column("agent", Text),  # chosen with /agent
    _required("approved_by", Text, ForeignKey("people.id")),
    _required("approved_at", Double),
    Column("revoked_at", Double),
    # An identity is never linked to two people.
    _partial("links_live", "channel", "identity", where="revoked_at IS NULL", unique=True),
    Index("links_of_person", "person_id", "id"),
    Index("links_of_channel", "channel", "id"),
)

link_requests = Table(
    "link_requests",
    metadata,
    Column("id", Text, primary_key=True),
    _required("channel", Text),
    _required("identity", Text),
    Column("name", Text),
    Column("email", Text),
    Column("for_id", Text, ForeignKey("people.id")),  # without one, it is the admins' to send on
    Column("address", Text),
    Column("surface_id", Text),  # as in `links`
    _required("created_at", Double),
    _required("expires_at", Double),
    Column("result", Text),
    Column("decided_by", Text),
    Column("decided_at", Double),
    Index("link_requests_of_identity", "channel", "identity"),
    _partial("link_requests_waiting", "expires_at", where="decided_at IS NULL"),
    _one_of("result", "approved denied withdrawn"),
)

control_events = Table(
    "control_events",
    metadata,
    _serial(),
    _required("change", Text),
    Column("person_id", Text),
    _required("for_admins", Boolean),
    Column("request_id", Text),
    Column("result", Text),
    _required("at", Double),
    sqlite_autoincrement=True,
)

pairing_codes = Table(
    "pairing_codes",
    metadata,
    Column("id", Text, primary_key=True),
    _required("surface_id", Text, ForeignKey("devices.id")),
    _required("person_id", Text, ForeignKey("people.id")),
    _required("selector", Text),
    _required("salt", Text),
    _required("secret_hash", Text),
    _required("granted_scopes", Text),
    Column("delegate", Text),
    Column("idempotency_key", Text),
    _counter("attempts"),
    _required("expires_at", Double),
    Column("closed_at", Double),  # used or void
    _partial("codes_open", "selector", where="closed_at IS NULL", unique=True),
    _partial("codes_open_of_person", "person_id", where="closed_at IS NULL"),
    Index("codes_by_key", "person_id", "idempotency_key", unique=True),
)

senders = Table(
    "senders",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("identity", Text, primary_key=True),
    _required("messages_due", Double),
    _required("messages_at", Double),
    _required("commands_due", Double),
    _required("commands_at", Double),
    _required("failures", Integer),
    _required("failed_at", Double),
)

notice_windows = Table(
    "notice_windows",
    metadata,
    Column("surface_id", Text, primary_key=True),
    Column("audience", Text, primary_key=True),
    Column("reason", Text, primary_key=True),
    _required("until", Double),
)

# No content and no foreign keys: receipts outlive an erasure.
receipts = Table(
    "receipts",
    metadata,
    Column("id", Text, primary_key=True),
    _required("surface_id", Text),
    _required("account", Text),
    _required("update_id", Text),
    Column("identity", Text),
    _required("disposition", Text),
    Column("reason", Text),
    Column("person_id", Text),
    Column("run_id", Text),
    _required("received_at", Double),
    # The idempotency boundary: an update is taken once.
    Index("receipts_once", "surface_id", "update_id", "account", unique=True),
    _partial("receipts_of_person", "person_id", "id", where="person_id IS NOT NULL"),
    _one_of(
        "disposition",
        "SUBMITTED INPUT_DELIVERED COMMAND_HANDLED REJECTED_UNPAIRED REJECTED_LOCKED REJECTED_RATE"
        " REJECTED_UNVERIFIED REJECTED_ACTIVE_RUN REJECTED_ADMISSION IGNORED_MEDIA"
        " IGNORED_CHAT_KIND IGNORED_UNREADABLE IGNORED_AUTOMATIC IGNORED_EVENT FAILED",
    ),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    _required("person_id", Text, ForeignKey("people.id")),
    _required("agent", Text),
    _required("agent_version", Text),
    _required("metadata", Text),
    _flag("shared"),  # by everyone in a thread, and so closed to every other client
    _required("created_at", Double),
    _required("active_at", Double),
    Column("closed_at", Double),
    Index("sessions_of_person", "person_id", "id"),
)

session_keys = Table(
    "session_keys",
    metadata,
    _serial(),
    _required("surface_id", Text, ForeignKey("devices.id")),
    _required("key", Text),
    _required("link_id", Text),
    _required("session_id", Text, _part_of("sessions")),
    Column("rotated_at", Double),
    # One live session for a key.
    _partial("session_keys_live", "surface_id", "key", where="rotated_at IS NULL", unique=True),
    _partial("session_keys_of_link", "link_id", where="rotated_at IS NULL"),
    Index("session_keys_of_session", "session_id"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("session_id", Text, _part_of("sessions")),
    _required("person_id", Text),
    _required("agent", Text),
    _required("state", Text),
    Column("failure", Text),
    _required("on_surface_budget", Boolean),
    Column("cost_limit", BigInteger),
    _counter("reserved"),
    _counter("spent"),
    _counter("booked"),  # the part of `spent` that `spend` already counts
    _counter("claims"),  # fences out earlier holders of the lease
    _counter("crashes"),
    Column("worker", Text),
    Column("lease_until", Double),
    Column("deadline_at", Double),
    _required("not_before", Double),
    _required("created_at", Double),
    Column("ended_at", Double),
    Column("acting", Text),  # the tool whose effect is under way
    Column("acted", Text),  # every tool with effects that it has begun to call
    Column("preface", Text),  # said before the answer
    Column("checkpoint", Text),
    # One run of a session works at a time.
    _partial(
        "runs_one_live", "session_id", where="ended_at IS NULL AND state <> 'waiting'", unique=True
    ),
    _partial("runs_open", "state", "not_before", where="ended_at IS NULL"),
    _partial("runs_open_of_session", "session_id", "id", where="ended_at IS NULL"),
    Index("runs_of_session", "session_id", "id"),
    _one_of("state", "waiting queued running parked completed failed stopped"),
    CheckConstraint(
        "(ended_at IS NOT NULL) = (state IN ('completed', 'failed', 'stopped'))", name="ends_once"
    ),
    CheckConstraint("reserved >= 0 AND spent >= 0", name="money_positive"),
)

messages = Table(
    "messages",
    metadata,
    _serial(),
    _required("session_id", Text, _part_of("sessions")),
    _required("run_id", Text, _part_of("runs")),
    _required("role", Text),
    _required("in_history", Boolean, server_default=true()),
    Column("origin", Text),
    Column("idempotency_key", Text),
    _required("created_at", Double),
    _required("text", Text),
    Column("steps", Text),
    Index("messages_of_session", "session_id", "id"),
    Index("messages_of_run", "run_id", "id"),
    _partial(
        "messages_by_key",
        "session_id",
        "idempotency_key",
        where="idempotency_key IS NOT NULL",
        unique=True,
    ),
    _one_of("role", "user assistant"),
)

events = Table(
    "events",
    metadata,
    _serial(),
    _required("session_id", Text, _part_of("sessions")),
    _required("run_id", Text),
    _required("kind", Text),
    _required("data", Text),
    _required("at", Double),
    Index("events_of_session", "session_id", "id"),
    sqlite_autoincrement=True,
)

# What a run waits on: an approval or a question.
asks = Table(
    "asks",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("run_id", Text, _part_of("runs")),
    _required("session_id", Text),
    _required("person_id", Text),
    _required("key", Text),
    _required("state", Text),
    Column("tool", Text),
    Column("approvers", Text),
    _flag("for_session"),
    Column("decided_by", Text),
    _required("created_at", Double),
    _required("expires_at", Double),
    Column("decided_at", Double),
    Column("used_at", Double),
    _required("text", Text),  # the question, or the tool's arguments
    Column("answer", Text),
    Index("asks_of_run", "run_id", "key", unique=True),
    Index("asks_of_session", "session_id", "tool"),
    _partial("asks_pending", "expires_at", where="decided_at IS NULL"),
    _one_of("kind", "approval question"),
    _one_of("state", "pending approved denied answered expired void"),
    CheckConstraint("(decided_at IS NULL) = (state = 'pending')", name="decided_once"),
)

# Who may see an approval, in the order in which they were made.
approval_readers = Table(
    "approval_readers",
    metadata,
    _serial(),
    _required("ask_id", Text, _part_of("asks")),
    _required("person_id", Text),
    _required("decides", Boolean),
    Index("approval_readers_of_ask", "ask_id", "person_id", unique=True),
    Index("approval_readers_of_person", "person_id", "id"),
)

workflows = Table(
    "workflows",
    metadata,
    Column("name", Text, primary_key=True),
    _required("in_force", Boolean),
    Column("due_at", Double),
    Column("problem", Text),
    _required("source", Text),
)

firings = Table(
    "firings",
    metadata,
    Column("id", Text, primary_key=True),
    _required("workflow", Text),
    _required("cause", Text),
    _required("trigger", Text),
    _required("depth", Integer),
    _required("state", Text),
    Column("reason", Text),
    Column("place", BigInteger),  # in its workflow's queue
    Column("person_id", Text),  # whom it runs as
    Column("starter_id", Text),
    Column("sender_link_id", Text),  # of the message behind it
    Column("agent", Text),
    Column("cost_limit", BigInteger),
    Column("origin", Text),
    Column("chat_key", Text),
    Column("run_id", Text),
    _required("created_at", Double),
    Column("started_at", Double),  # when it left the queue
    Column("settled_at", Double),
    Column("text", Text),  # kept only while it is queued
    # One cause starts a workflow once.
    Index("firings_once", "cause", "workflow", unique=True),
    _partial("firings_queued", "workflow", "place", where="started_at IS NULL"),
    _partial("firings_open", "state", where="settled_at IS NULL"),
    _partial("firings_of_chat", "chat_key", where="settled_at IS NULL"),
    Index("firings_of_run", "run_id"),
    _partial("firings_of_link", "sender_link_id", where="settled_at IS NULL"),
    Index("firings_of_starter", "starter_id", "id"),
    Index("firings_of_person", "person_id", "id"),
    _one_of("state", "queued refused started ended done"),
)

# What ended runs, and runs that parked, have cost: by day and by month, for each person and for
# all surfaces together.
spend = Table(
    "spend",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("period", Text, primary_key=True),
    _required("amount", BigInteger),
    Index("spend_of_period", "period"),
)


def _outbox(name: str, *content: SchemaItem) -> Table:
    return Table(
        name,
        metadata,
        _serial(),
        _required("device_id", Text, _part_of("devices")),
        _required("address", Text),
        Column("link_id", Text),
        Column("person_id", Text),
        _required("state", Text),
        Column("reason", Text),
        _counter("claims"),  # fences out an earlier sender
        _counter("attempts"),
        _counter("chunks_sent"),
        _counter("doubts"),  # sends of the next chunk whose outcome is unknown
        _flag("in_flight"),
        _flag("hurried"),  # a back-off was cut short already
        _flag("unconfirmed"),  # a chunk was passed over, having been in doubt twice
        _required("not_before", Double),
        _required("created_at", Double),
        Column("settled_at", Double),
        *content,
        _partial(f"{name}_due", "device_id", "state", "not_before", where="settled_at IS NULL"),
        _partial(f"{name}_in_order", "device_id", "address", "id", where="settled_at IS NULL"),
        _one_of("state", "pending sending sent failed dropped"),
        CheckConstraint(
            "(settled_at IS NULL) = (state IN ('pending', 'sending'))", name="settles_once"
        ),
        sqlite_autoincrement=True,
    )


replies = _outbox(
    "replies",
    Column("run_id", Text),
    Column("receipt_id", Text),
    _required("text", Text),
    Index("replies_of_person", "person_id", "id"),
    _partial("replies_of_run", "run_id", where="run_id IS NOT NULL"),
    _partial("replies_of_receipt", "receipt_id", where="receipt_id IS NOT NULL"),
    _partial("replies_troubled", "id", where="reason IS NOT NULL"),
)

notifications = _outbox(
    "notifications",
    _required("trigger", Text),
    _required("subject_id", Text),
    Index("notifications_of_subject", "subject_id"),
    _one_of("trigger", "approval question link_added link_request"),
)

audit = Table(
    "audit",
    metadata,
    _serial(),
    _required("at", Double),
    _required("action", Text),
    Column("actor_id", Text),
    Column("via", Text),
    Column("for_id", Text),
    Column("approver_id", Text),
    Column("target", Text),
    _required("detail", Text),
    sqlite_autoincrement=True,
)
