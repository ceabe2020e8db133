"""tarfile reads a long name or a map of holes whole, at whatever size its header claims."""

import tarfile
from typing import NoReturn

MOST_BYTES = 64 << 10
MOST_GLOBAL_FIELDS = 20
_EXTENDED = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)


class Excessive(tarfile.TarError):
    """It is no ReadError, after which tarfile would try another kind of compression."""


class BoundedHeader(tarfile.TarInfo):
    """For the `tarinfo` of an archive that a stranger may have made."""

    __slots__ = ()

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's source names this as the method for subclasses."""
        is_long = self.type in _EXTENDED and self.size > MOST_BYTES
        if is_long or self.size < 0 or len(tar.pax_headers) > MOST_GLOBAL_FIELDS:
            raise Excessive("a header is of an impossible size")
        try:
            member: tarfile.TarInfo = super()._proc_member(tar)  # type: ignore[misc]
        except RecursionError:
            raise Excessive("its headers have no end") from None
        if member.size < 0:
            raise Excessive("a header is of an impossible size")
        return member

    def _proc_sparse(self, *_: object) -> NoReturn:
        raise Excessive("it holds a sparse file")

    _proc_gnusparse_10 = _proc_sparse
