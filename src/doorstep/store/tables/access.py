"""Who is who: people, their credentials and devices, links, and the ways to a link."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Table,
    Text,
)

from doorstep.store.tables.columns import (
    counter,
    metadata,
    one_of,
    part_of,
    partial_index,
    required,
    serial,
)

people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    required("name", Text),
    required("folded_name", Text),
    Column("email", Text),
    required("roles", Text),
    required("scopes", Text),  # beside those of the roles
    Column("daily_cost", BigInteger),
    Column("monthly_cost", BigInteger),
    required("created_at", Double),
    Column("provider_subject", Text),  # at the identity provider
    Column("signed_in_at", Double),
    Column("removed_at", Double),
    partial_index("people_by_subject", "provider_subject", where="removed_at IS NULL", unique=True),
    partial_index("people_by_name", "folded_name", where="removed_at IS NULL", unique=True),
    partial_index("people_by_email", "email", where="removed_at IS NULL", unique=True),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    required("person_id", Text, ForeignKey("people.id")),
    required("kind", Text),
    required("name", Text),
    required("secret_hash", Text, unique=True),
    required("granted_scopes", Text),
    required("created_at", Double),
    Column("expires_at", Double),
    Index("tokens_of_person", "person_id"),
    one_of("kind", "api browser login invitation"),
)

devices = Table(
    "devices",
    metadata,
    Column("id", Text, primary_key=True),
    required("kind", Text),
    required("platform", Text),
    required("push_provider", Text),
    Column("account", Text),
    Column("handle", Text),
    Column("pairing_url", Text),
    Column("cursor", Text),
    Column("read_at", Double),
    Column("fault", Text),
    Column("advice", Text),
    Column("paused_until", Double),
    Column("person_id", Text),  # from here on, a browser's
    Column("token_id", Text, part_of("tokens"), unique=True),
    Column("subscription", Text),
    required("created_at", Double),
    Column("revoked_at", Double),
    Index("devices_of_person", "person_id"),
    one_of("kind", "surface browser"),
)

# The public half alone: the api role hands it to browsers, and may be on another host.
push_keys = Table(
    "push_keys",
    metadata,
    Column("provider", Text, primary_key=True),
    required("public_key", Text),
)

machines = Table(
    "machines",
    metadata,
    Column("id", Text, primary_key=True),
    required("name", Text),
    required("channels", Text),
    required("secret_hash", Text, unique=True),
    required("created_at", Double),
    Column("connected_at", Double),
    Column("revoked_at", Double),
    partial_index("machines_by_name", "name", where="revoked_at IS NULL", unique=True),
)

links = Table(
    "links",
    metadata,
    Column("id", Text, primary_key=True),
    required("channel", Text),
    required("identity", Text),
    Column("name", Text),
    required("person_id", Text, ForeignKey("people.id")),
    required("granted_scopes", Text),
    Column("delegate", Text),  # who holds it, if not the person
    Column("address", Text),  # the private chat, once it is known
    Column("surface_id", Text),  # which carries that chat, unless the channel is a surface itself
    Column("agent", Text),  # chosen with /agent
    required("approved_by", Text, ForeignKey("people.id")),
    required("approved_at", Double),
    Column("revoked_at", Double),
    # An identity is never linked to two people.
    partial_index("links_live", "channel", "identity", where="revoked_at IS NULL", unique=True),
    Index("links_of_person", "person_id", "id"),
    Index("links_of_channel", "channel", "id"),
)

link_requests = Table(
    "link_requests",
    metadata,
    Column("id", Text, primary_key=True),
    required("channel", Text),
    required("identity", Text),
    Column("name", Text),
    Column("email", Text),
    Column("for_id", Text, ForeignKey("people.id")),  # without one, it is the admins' to send on
    Column("address", Text),
    Column("surface_id", Text),  # as in `links`
    required("created_at", Double),
    required("expires_at", Double),
    Column("result", Text),
    Column("decided_by", Text),
    Column("decided_at", Double),
    Index("link_requests_of_identity", "channel", "identity"),
    partial_index("link_requests_waiting", "expires_at", where="decided_at IS NULL"),
    one_of("result", "approved denied withdrawn"),
)

control_events = Table(
    "control_events",
    metadata,
    serial(),
    required("change", Text),
    Column("person_id", Text),
    required("for_admins", Boolean),
    Column("request_id", Text),
    Column("result", Text),
    required("at", Double),
    sqlite_autoincrement=True,
)

pairing_codes = Table(
    "pairing_codes",
    metadata,
    Column("id", Text, primary_key=True),
    required("surface_id", Text, ForeignKey("devices.id")),
    required("person_id", Text, ForeignKey("people.id")),
    required("selector", Text),
    required("salt", Text),
    required("secret_hash", Text),
    required("granted_scopes", Text),
    Column("delegate", Text),
    Column("idempotency_key", Text),
    counter("attempts"),
    required("expires_at", Double),
    Column("closed_at", Double),  # used or void
    partial_index("codes_open", "selector", where="closed_at IS NULL", unique=True),
    partial_index("codes_open_of_person", "person_id", where="closed_at IS NULL"),
    Index("codes_by_key", "person_id", "idempotency_key", unique=True),
)

audit = Table(
    "audit",
    metadata,
    serial(),
    required("at", Double),
    required("action", Text),
    Column("actor_id", Text),
    Column("via", Text),
    Column("for_id", Text),
    Column("approver_id", Text),
    Column("target", Text),
    required("detail", Text),
    sqlite_autoincrement=True,
)
