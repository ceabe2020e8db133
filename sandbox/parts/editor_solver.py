# /// script
# dependencies = ["py-rattler==0.30.0"]
# ///
"""Prints a platform's lines of editor.lock: uv run --script editor_solver.py linux-64 VERSION conda-forge"""

import asyncio
import importlib
import sys


async def main(platform: str, version: str, channel: str) -> None:
    rattler = importlib.import_module("rattler")
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(least), rattler.BuildString("0"))
        for name, least in (("__glibc", "2.28"), ("__linux", "4.18"), ("__unix", "0"))
    ]
    records = await rattler.solve(
        [channel], [f"code-server=={version}"], platforms=[platform, "noarch"], virtual_packages=system
    )
    for record in sorted(records, key=lambda each: each.file_name):
        if not record.file_name.endswith(".conda"):
            sys.exit(f"{record.file_name} is in an old format.")
        print(platform, f"{record.subdir}/{record.file_name}", record.sha256.hex())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
