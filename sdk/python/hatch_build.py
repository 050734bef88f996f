"""Puts the binary that CASSD_WHEEL_BINARY names, as OS_ARCH/cassd[.exe], into the wheel, and tags the wheel for that platform."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The Linux binaries are static, so they suit any C library. Go itself needs macOS 12.
PLATFORM_TAGS = {
    "linux_amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux_arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin_amd64": "macosx_12_0_x86_64",
    "darwin_arm64": "macosx_12_0_arm64",
    "windows_amd64": "win_amd64",
    "windows_arm64": "win_arm64",
}


class CarryBinary(BuildHookInterface):  # type: ignore[misc]  # hatchling is installed only to build
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = Path(os.environ["CASSD_WHEEL_BINARY"])
        build_data["force_include"][str(binary)] = f"cassd/bin/{binary.name}"
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[binary.parent.name]}"
        build_data["pure_python"] = False
