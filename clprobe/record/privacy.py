"""The one place where private details are removed, as a record or a report is made."""

import getpass
import ipaddress
import re
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_OPENCL_VARIABLE = re.compile(
    r"(OCL|OPENCL|CL|GPU|POCL|PYOPENCL|RUSTICL|CLOVER|OCLGRIND|HSA|ROC|ROCR|AMD|IGC|ZE)_\w+"
    r"|(CUDA|HIP|NVIDIA)_VISIBLE_DEVICES|NVIDIA_DRIVER_CAPABILITIES|CUDA_CACHE_DISABLE"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|LP_CL|DRI_PRIME|NEOReadDebugKeys|OverrideGpuAddressSpace"
)
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASS|_KEY|CREDENTIAL|LICENSE|USER|HOST_?NAME")
_GPU_BOOT_PARAMETER = re.compile(
    r"amdgpu|amdkfd|radeon|i915|\bxe\.|nvidia|nouveau|drm|ttm|iommu|^pcie?[=_]|mitigations"
    r"|hugepage|nomodeset|^idle=|cstate|pstate|numa|isolcpus|mem_encrypt"
)
_PRIVATE_PROPERTY = re.compile(r"UUID|LUID|SERIAL", re.IGNORECASE)

# Names that identify nobody, and whose removal would garble driver names and paths.
_COMMON_NAMES = frozenset(
    "admin amd arch arm build clprobe context copy cpu cuda data debian default dev device driver"
    " error fedora gpu host intel kernel lib linux local localhost main memory mesa nobody nvidia"
    " opencl pocl python radeon render rocm root test ubuntu user video".split()
)
# Values under these keys are clprobe's own vocabulary.
_STRUCTURAL_KEYS = frozenset(
    "id driver device kind origin outcome experiment phase unit severity type pci_address pci_id"
    " when login".split()
)
_NAMED_BY_CLPROBE = frozenset({"outcome", "unit"})  # keys that mark a step or a measurement

_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = re.compile(rf"(?<![\w.-])(?<![Vv]ersion )(?:{_OCTET}\.){{3}}{_OCTET}(?![\w-]|\.\d)")
_IPV6 = re.compile(r"(?<![\w:.])[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){2,7}(?![\w:])")
_PATTERNS = [
    (re.compile(r"(?<![\w.-])(?:/var)?/(?:home|Users)/[^/\s:'\"<>]+"), "~"),
    (re.compile(r"\b[A-Za-z]:\\+Users\\+[^\\\n:'\"<>]+"), "~"),
    (re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE), "[uuid]"),
    (re.compile(r"\bGPU-[0-9a-f]{8,}\b"), "GPU-[uuid]"),
    (re.compile(r"(?<![\w:])(?:[0-9a-f]{2}:){5}[0-9a-f]{2}(?![\w:])", re.IGNORECASE), "[address]"),
    (re.compile(r"(?i)(\bserial(?:[ _]?(?:number|no\.?))?\s*[:=]\s*)[\w-]+"), r"\1[serial]"),
    (re.compile(r"(?<![\w.@+-])[a-zA-Z_][\w.+-]{0,63}@[a-z][\w-]*(?:\.[\w-]+)*"), "[user]@[host]"),
]


def opencl_variables(environment: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in sorted(environment.items())
        if _OPENCL_VARIABLE.fullmatch(name) and not _SECRET_VARIABLE.search(name)
    }


def gpu_boot_parameters(command_line: str) -> str:
    """The rest of a kernel command line names disks and networks."""
    return " ".join(word for word in command_line.split() if _GPU_BOOT_PARAMETER.search(word))


@cache
def _local_patterns() -> list[tuple[re.Pattern[str], str]]:
    host = socket.gethostname()
    names = {host: "[host]", host.split(".")[0]: "[host]"}
    patterns = []
    with suppress(KeyError, OSError, RuntimeError):  # a container's user may have no account
        if len(home := str(Path.home())) > 1:
            patterns.append((re.compile(rf"(?<![\w.-]){re.escape(home)}(?![\w-])"), "~"))
        names[getpass.getuser()] = "[user]"
    return [
        *patterns,
        *_PATTERNS,
        *(
            (re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"), replacement)
            for name, replacement in names.items()
            if len(name) > 1 and not name.isdigit() and name.lower() not in _COMMON_NAMES
        ),
    ]


def _hide_ipv6(match: re.Match[str]) -> str:
    try:
        ipaddress.IPv6Address(match[0])
    except ValueError:
        return match[0]
    return "[address]" if any(character.isdigit() for character in match[0]) else match[0]


def scrub_text(text: str, *, is_version: bool = False) -> str:
    for pattern, replacement in _local_patterns():
        text = pattern.sub(replacement, text)
    if is_version:  # four-part versions look like addresses
        return text
    return _IPV6.sub(_hide_ipv6, _IPV4.sub("[address]", text))


def scrub(value: Any, key: str = "") -> Any:
    """A copy of JSON-like data without private details."""
    if isinstance(value, str):
        return scrub_text(value, is_version="version" in key.lower())
    if isinstance(value, list):
        return [scrub(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    kept = _STRUCTURAL_KEYS | {"name"} if _NAMED_BY_CLPROBE & value.keys() else _STRUCTURAL_KEYS
    return {
        name: item if name in kept and _is_token(item) else scrub(item, name)
        for name, item in value.items()
        if not _PRIVATE_PROPERTY.search(name)
    }


def _is_token(value: Any) -> bool:
    """A `driver` or `device` may also be a user's selector, which can be a path."""
    return isinstance(value, str) and not re.search(r"/.*/|^/|@", value)


def scrubbed(model: M) -> M:
    return model.model_validate(scrub(model.model_dump(mode="json")))
