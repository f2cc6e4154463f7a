"""The releases of a package, from whichever index the user's uv is set up for."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from homonym.errors import CannotCheck

_PYTHONS = ("3.14", "3.13", "3.12", "3.11", "3.10")
_DEFAULT_COUNT = 12


def releases(package: str, oldest: Version | None, newest: Version | None) -> list[Version]:
    """Oldest first, and with no `oldest` only the last few. Yanked and pre-releases are left out.

    uv lists no versions, but it resolves to the newest under a bound, among those with a wheel for
    one Python. Asking for every Python also finds the releases that cannot be installed here.
    """
    found: list[Version] = []
    bound = f"<={newest}" if newest else ""
    with ThreadPoolExecutor(len(_PYTHONS)) as pool:
        offers = dict.fromkeys(_PYTHONS, "")
        while oldest or len(found) < _DEFAULT_COUNT:
            stale = [p for p, offer in offers.items() if not found or offer == str(found[-1])]
            wanted = [f"{package}{bound}"] * len(stale)
            offers |= zip(stale, pool.map(_newest, wanted, stale), strict=True)
            best = max((Version(offer) for offer in offers.values() if offer), default=None)
            if best is None or (oldest and best < oldest):
                break
            found.append(best)
            bound = f"<{best}"
    if not found:
        raise CannotCheck(
            f"found no release of {package} in that range, or could not ask the index"
        )
    return found[::-1]


def _newest(requirement: str, python: str) -> str:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-deps"]
    command += [
        "--no-header",
        "--no-annotate",
        "--only-binary",
        ":all:",
        "--prerelease",
        "disallow",
    ]
    command += ["--python", sys.executable, "--python-version", python]
    result = subprocess.run(command, input=requirement, capture_output=True, text=True, check=False)
    version = result.stdout.strip().rpartition("==")[2]
    return str(Version(version)) if version and not result.returncode else ""
