"""Reaching files through fsspec, for waits and for file triggers."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from batchdeck.model.locations import check_password_is_escaped, password_in, without_password

_HAVE_BUCKETS = {"s3", "gs", "gcs", "abfs", "az", "oss"}
_TAKE_A_LOGIN = ("ftp://", "sftp://", "ssh://", "smb://", "webhdfs://")
_HTTP_MISSING = (404, 410)


@contextmanager
def connected(url: str) -> Iterator[tuple[Any, str]]:
    """Connect afresh, since fsspec would go on using a session that the server has dropped."""
    import fsspec

    check_password_is_escaped(url)
    login = {}
    password = password_in(url)
    if password and url.startswith(_TAKE_A_LOGIN):  # fsspec would send it with its escapes
        login["password"] = unquote(password)
        url = without_password(url)
    filesystem, inner = fsspec.url_to_fs(url, skip_instance_cache=True, **login)
    try:
        yield filesystem, inner
    finally:
        if "sftp" in _protocols(filesystem):  # the others close when they are let go
            filesystem.client.close()


def _protocols(filesystem: Any) -> set[str]:
    if isinstance(filesystem.protocol, str):
        return {filesystem.protocol}
    return set(filesystem.protocol)


def has_buckets(filesystem: Any) -> bool:
    return bool(_protocols(filesystem) & _HAVE_BUCKETS)


def is_one_address(filesystem: Any, pattern: str) -> bool:
    """Say whether it is an HTTP URL with no wildcard. There, a ? begins the query."""
    return "http" in _protocols(filesystem) and not re.search(r"[*\[]", pattern)


def require_bucket(filesystem: Any, bucket: str) -> None:
    with suppress(PermissionError):  # a reader may be allowed only below a prefix
        if not remote_info(filesystem, bucket):
            raise OSError(f"the bucket {bucket} does not exist")


def remote_info(filesystem: Any, path: str) -> Mapping[str, Any] | None:
    try:
        info: Mapping[str, Any] = filesystem.info(path)
    except FileNotFoundError as error:
        # For HTTP, fsspec calls every failure "not found", and keeps the real one as the cause.
        cause = error.__cause__
        if "http" in _protocols(filesystem) and cause and getattr(cause, "status", None) not in _HTTP_MISSING:
            raise cause from None
        return None
    return info
