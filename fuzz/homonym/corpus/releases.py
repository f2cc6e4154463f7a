"""The releases of a package, from whichever index the user's uv is set up for."""

import sys
from concurrent.futures import ThreadPoolExecutor

from packaging.requirements import Requirement
from packaging.version import Version

from homonym.errors import CannotCheck
from homonym.run.uv import uv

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
    flags = ["--quiet", "--no-deps", "--no-header", "--no-annotate", "--only-binary", ":all:"]
    flags += ["--prerelease", "disallow", "--python", sys.executable, "--python-version", python]
    result = uv("pip", "compile", "-", *flags, stdin=requirement)
    version = result.stdout.strip().rpartition("==")[2]
    if result.returncode or not version:
        return ""
    if not Requirement(requirement).specifier.contains(version, prereleases=True):
        raise CannotCheck(
            f"asked for {requirement}, uv chose {version}. "
            "Look for override-dependencies in your uv.toml"
        )
    return str(Version(version))
