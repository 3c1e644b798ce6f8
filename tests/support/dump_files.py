"""Writes a dump's files, given by name, as a folder or as a 7z archive."""

import py7zr


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pack(path, files):
    with py7zr.SevenZipFile(path, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as archive:
        for name, content in files.items():
            archive.writestr(content, name)
    return path
