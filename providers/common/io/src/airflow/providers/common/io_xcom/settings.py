"""The configuration, checked once for each process."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.errors import SettingError

_PATH = "[common.io] xcom_objectstorage_path"
_EXAMPLE = "such as s3://conn_id@bucket/xcom or file:///var/xcom"
_URL = re.compile(r"(?:(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*)://(?:(?P<conn_id>[^/]*)@)?|(?=/))(?P<rest>.*)", re.S)

# Each compression's file suffix.
COMPRESSIONS = {"gzip": "gz", "zstd": "zst", "bz2": "bz2", "xz": "xz", "lzma": "lzma", "lz4": "lz4", "zip": "zip"}
COMPRESSION_BY_SUFFIX = {suffix: name for name, suffix in COMPRESSIONS.items()}
_SPELLINGS = {name: name for name in COMPRESSIONS} | COMPRESSION_BY_SUFFIX | {"zstandard": "zstd", "bzip2": "bz2"}
_LIBRARIES = {"zstd": ("zstandard", "'airflow-provider-xcom-files[zstd]'"), "lz4": ("lz4", "lz4")}


class Location(NamedTuple):
    """A URL, apart from the connection that opens it."""

    url: str
    conn_id: str | None

    @classmethod
    def parse(cls, text: str) -> Location | None:
        """Read ``scheme://conn_id@bucket/key`` or an absolute path, in one spelling, as a base path needs."""
        if not (found := cls.of_object(text)):
            return None
        rest = re.sub(r"/(?:\.?/)+", "/", found.path + "/").removesuffix("/")
        return found._replace(url=f"{found.scheme}://{rest}")

    @classmethod
    def of_object(cls, text: str) -> Location | None:
        """Read the same, and keep the key as it is: in a bucket, ``in//x`` and ``in/x`` are two objects."""
        if not (match := _URL.fullmatch(text)):
            return None
        scheme = (match["scheme"] or "file").lower()
        if scheme in ("file", "local"):
            return cls(f"file://{match['rest']}", None)
        return cls(f"{scheme}://{match['rest']}", match["conn_id"] or None)

    @property
    def scheme(self) -> str:
        return self.url.partition("://")[0]

    @property
    def path(self) -> str:
        return self.url.partition("://")[2]

    def child(self, name: object) -> Location:
        """Return the location of a relative name, or of a ``FileName``, below this one."""
        return self._replace(url=f"{self.url}/{name}")

    def name_of(self, url: str) -> str | None:
        """Return the part of a URL that is below this location, if it is below it."""
        name = url.removeprefix(f"{self.url}/")
        return None if name == url or ".." in name.split("/") else name


@dataclass(frozen=True)
class Settings:
    base: Location | None
    threshold: int
    compression: str | None
    deployment: str | None
    formats: tuple[str, ...]
    """The import paths of users' own formats."""

    def require_base(self) -> Location:
        if self.base is None:
            raise SettingError(f"This needs a place for XCom files. Set {_PATH} to a URL {_EXAMPLE}.")
        return self.base


@cache
def settings() -> Settings:
    found = Settings(
        base=_base(_option("common.io", "xcom_objectstorage_path")),
        threshold=_threshold(_option("common.io", "xcom_objectstorage_threshold")),
        compression=_compression(_option("common.io", "xcom_objectstorage_compression")),
        deployment=_option("xcom_files", "deployment").casefold() or None,
        formats=tuple(re.findall(r"[^\s,;\"'\[\]]+", _option("xcom_files", "formats"))),
    )
    if found.threshold >= 0:
        found.require_base()
    return found


def _option(section: str, name: str) -> str:
    return str(compat.conf().get(section, name, fallback="") or "").strip().strip("\"'")


def _base(text: str) -> Location | None:
    if not text:
        return None
    base = Location.parse(text)
    # A secret key may hold a slash, which hides the '@' from the URL's grammar.
    if re.match(r"[^:]+://[^/@]*:.*@", text):
        raise SettingError(f"{_PATH} holds a password. Put it in an Airflow connection and use a URL {_EXAMPLE}.")
    if base is None or base.url.endswith("://") or "/../" in f"{base.url}/":
        raise SettingError(f"{_PATH} is {text!r}. It must be a URL without '..', {_EXAMPLE}.")
    if base.scheme == "adl":
        raise SettingError(
            f"{_PATH} is {text!r}, and Azure has retired adl:// (Data Lake Storage Gen1)."
            " Write abfs://conn_id@container/xcom."
        )
    if base.scheme == "file" and not base.url.startswith("file:///"):
        raise SettingError(f"{_PATH} is {text!r}, a relative folder. Use three slashes, as in file:///var/xcom.")
    return base


def _threshold(text: str) -> int:
    try:
        return int(text or -1)
    except ValueError:
        raise SettingError(
            f"[common.io] xcom_objectstorage_threshold is {text!r}. It must be a whole number of bytes such as"
            " 65536, 0 to put every value in a file, or -1 to keep JSON values in the database."
        ) from None


def _compression(text: str) -> str | None:
    spelling = text.lower().lstrip(".")
    if spelling in ("", "none", "off", "false", "no"):
        return None
    if spelling not in _SPELLINGS:
        raise SettingError(
            f"[common.io] xcom_objectstorage_compression is {text!r}."
            f" Choose one of {', '.join(COMPRESSIONS)}, or leave it empty."
        )
    require_compressor(_SPELLINGS[spelling])
    return _SPELLINGS[spelling]


def require_compressor(name: str) -> None:
    if name in _LIBRARIES and not find_spec(_LIBRARIES[name][0]):
        raise SettingError(
            f"The xcom_objectstorage_compression {name} needs a library: pip install {_LIBRARIES[name][1]}"
        )
