"""Empty packages, so that tests build toolchains with no index."""

import zipfile


def wheel(folder, name, version, python=">=3.10"):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    info = f"{name}-{version}.dist-info"
    metadata = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {python}\n"
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version!r}")
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def only_from(folder):
    """The variables under which uv sees the wheels in `folder`, and nothing else."""
    return {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(folder), "XDG_CACHE_HOME": f"{folder}/cache"}
