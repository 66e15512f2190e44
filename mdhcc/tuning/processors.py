"""What this machine's processor is."""

from __future__ import annotations

from pathlib import Path


def processor() -> str:
    """This machine's model."""
    facts = _cpuinfo()
    return facts.get("model name") or f"{facts.get('CPU implementer', '')} {facts.get('CPU part', '')}".strip()


def processor_features() -> set[str]:
    return set(_cpuinfo().get("flags", "").split())


def _cpuinfo() -> dict[str, str]:
    """Of the first core."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text(errors="replace").partition("\n\n")[0].splitlines() if path.exists() else []
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
