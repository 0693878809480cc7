"""Finding ONNX Runtime's execution providers, and attaching one to a session."""

import importlib
import pkgutil
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import onnxruntime

from voicedesk.runtime.backends import KNOWN, Backend, BackendError

_PLUGIN_PREFIX = "onnxruntime_ep_"
_PROVIDER_SUFFIX = "ExecutionProvider"
_REMOTE = "AzureExecutionProvider"

# Builds that log through Windows event tracing ignore ORT_DISABLE_TELEMETRY.
onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)
_BUILT_IN = tuple(onnxruntime.get_available_providers())


@cache
def backends() -> dict[str, Backend]:
    """Returns, by id, the known backends, present or not, and any other provider that is installed."""
    found = {backend.id: backend for backend in KNOWN}
    for module in pkgutil.iter_modules():
        if module.name.startswith(_PLUGIN_PREFIX):
            with suppress(Exception):  # broken, or something else of a similar name
                provider = importlib.import_module(module.name).get_ep_name()
                found.setdefault(name := _short_name(provider), Backend(name, provider, plugin=module.name))
    for provider in _BUILT_IN:
        if provider != _REMOTE:
            found.setdefault(name := _short_name(provider), Backend(name, provider))
    return found


def describe_device(backend: Backend) -> str:
    """Returns a sentence that names the backend's device. Raises `BackendError` if there is none."""
    if backend.provider in _BUILT_IN:
        return "It is part of ONNX Runtime."
    device = _plugin_device(backend).device
    name = device.metadata.get("Description") or f"{device.vendor} {device.type.name}".strip()
    return f"It found {name}."


def inventory() -> list[object]:
    """Returns a fingerprint that changes when the runtime, a plug-in or a device does."""
    for backend in backends().values():
        with suppress(BackendError):
            describe_device(backend)  # registers its plug-in
    devices = [
        (each.ep_name, each.ep_metadata.get("version"), each.device.vendor_id, each.device.device_id)
        for each in onnxruntime.get_ep_devices()
    ]
    return [onnxruntime.__version__, _BUILT_IN, sorted(devices, key=repr)]


def device_metadata() -> list[Mapping[str, str]]:
    return [each.device.metadata for each in onnxruntime.get_ep_devices()]


def attach(backend: Backend, options: Any, provider_options: dict[str, str]) -> dict[str, Any]:
    """Selects the provider in `options`, or else returns the session arguments that select it."""
    if backend.provider not in _BUILT_IN:
        options.add_provider_for_devices([_plugin_device(backend)], provider_options)
        return {}
    return {"providers": [(backend.provider, provider_options)]}


def _plugin_device(backend: Backend) -> Any:
    if not backend.plugin:
        raise BackendError(backend, "this ONNX Runtime was built without it")
    try:
        _register(backend.plugin)
    except Exception as error:
        raise BackendError(backend, f"its plug-in does not load ({cause_of(error)})") from error
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == backend.provider]
    if not devices:
        raise BackendError(backend, "it finds no device")
    return max(devices, key=lambda device: device.device.type.name == "GPU")


@cache
def _register(plugin: str) -> None:
    onnxruntime.register_execution_provider_library(
        plugin, importlib.import_module(plugin).get_library_path()
    )


def cause_of(error: Exception) -> str:
    """Returns the cause in a runtime error, without the source files and C++ signatures before it."""
    cause = re.split(r"was false\. |Status Message: |\] : \d+ : \w+ : ", str(error).partition("\n")[0])[-1]
    return cause.rstrip(". ")[-200:]


def _short_name(provider: str) -> str:
    return provider.removesuffix(_PROVIDER_SUFFIX).lower()
