"""Skills, and the things that they come in."""

import io
import tarfile
import zipfile


def text(name, description="Does a thing.", body="Do it."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def add(root, name, description="Does a thing.", body="Do it.", files=None):
    return write(root / name, {"SKILL.md": text(name, description, body), **(files or {})})


def tree(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def pack(path, files, links=None):
    """A zip or a tar.gz, by its name."""
    if path.name.endswith(".tar.gz"):
        with tarfile.open(path, "w:gz") as tar:
            for name, content in files.items():
                (info := tarfile.TarInfo(name)).size = len(content.encode())
                tar.addfile(info, io.BytesIO(content.encode()))
            for name, target in (links or {}).items():
                info = tarfile.TarInfo(name)
                info.type, info.linkname = tarfile.SYMTYPE, target
                tar.addfile(info)
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
            for name, target in (links or {}).items():
                (info := zipfile.ZipInfo(name)).external_attr = 0o120777 << 16
                archive.writestr(info, target)
    return path
