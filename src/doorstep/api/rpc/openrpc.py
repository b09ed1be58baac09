"""What a method is, and the OpenRPC document that describes a set of them."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from doorstep.api.rpc.faults import Code

Json = dict[str, Any]

_ERRORS = {
    Code.INVALID_PARAMS: "A parameter is wrong, or names what is missing or someone else's",
    Code.NOT_PERMITTED: "A scope is missing, or the request is expired or decided",
    Code.STORE_UNAVAILABLE: "The database can't be used just now",
}
_FROM_SERVER = {"name": "notification", "description": "The server sends it, over WebSocket only."}


@dataclass(frozen=True, slots=True)
class Method:
    call: Callable[[Any, Any], Awaitable[object]]

    @property
    def params(self) -> type[BaseModel]:
        shape: type[BaseModel] = self.call.__annotations__["params"]
        return shape

    @property
    def result(self) -> Any:
        return self.call.__annotations__["return"]


@dataclass(frozen=True, slots=True)
class Notification:
    params: type[BaseModel]
    description: str


def describe(methods: Mapping[str, Method], notifications: Mapping[str, Notification]) -> Json:
    schemas: Json = {}

    def schema(shape: Any, mode: JsonSchemaMode) -> Json:
        reference = "#/components/schemas/{model}"
        found = TypeAdapter(shape).json_schema(mode=mode, ref_template=reference)
        schemas.update(found.pop("$defs", {}))
        return found

    calls = [
        {
            "name": name,
            "description": method.call.__doc__,
            **_by_name(schema(method.params, "validation")),
            "result": {"name": "result", "schema": schema(method.result, "serialization")},
            "errors": [{"$ref": f"#/components/errors/{code.name}"} for code in _ERRORS],
        }
        for name, method in methods.items()
    ]
    told = [
        {
            "name": name,
            "description": notification.description,
            "tags": [_FROM_SERVER],
            **_by_name(schema(notification.params, "serialization")),
        }
        for name, notification in notifications.items()
    ]
    errors = {code.name: {"code": code.value, "message": text} for code, text in _ERRORS.items()}
    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "Doorstep control plane",
            "description": "At `/v1/rpc`, by POST or WebSocket, with `Authorization: Bearer`.",
            "version": "1",
        },
        "methods": [*calls, *told],
        "components": {"schemas": schemas, "errors": errors},
    }


def _by_name(shape: Json) -> Json:
    params = [
        {"name": name, "required": name in shape.get("required", ()), "schema": schema}
        for name, schema in shape["properties"].items()
    ]
    # OpenRPC wants the optional ones last.
    params.sort(key=lambda param: not param["required"])
    return {"paramStructure": "by-name", "params": params}
