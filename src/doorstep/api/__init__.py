"""Doorstep over HTTP: each route parses its input, calls one function and shows the result."""

from fastapi import FastAPI

from doorstep.redaction import Redactor
from doorstep.settings import Settings
from doorstep.store import Store


def build_app(store: Store, settings: Settings, redact: Redactor) -> FastAPI:
    return FastAPI()
