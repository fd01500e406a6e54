"""A size-bounded store of byte strings on disk, shared by concurrent processes. Every failure counts as a miss."""

import gzip
import os
import re
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import proofcheck

DIRECTORY_VARIABLE = "PROOFCHECK_CACHE_DIR"
DEFAULT_MAX_BYTES = 256 * 2**20

# Each shard is bounded by itself, so that a write scans only a small part of the cache.
_SHARD_COUNT = 64
_BLOCK_BYTES = 4096
_ENTRY_NAME = re.compile(r"[0-9a-f]{40}\.json\.gz(\.\w+)?")  # with the suffix, a write that was interrupted


@dataclass(frozen=True)
class Cache:
    """Entries written under another `version` are never read, and are evicted like any others, oldest use first."""

    directory: Path
    version: str
    max_bytes: int = DEFAULT_MAX_BYTES

    def has_entry(self, key: str) -> bool:
        return os.path.isfile(self._get_path(key))

    def read_entry(self, key: str) -> bytes | None:
        """Return the content stored under `key`, or None if it is missing or fails gzip's checksum."""
        path = self._get_path(key)
        with suppress(OSError, EOFError, zlib.error):
            if path.is_file():
                content = gzip.decompress(path.read_bytes())
                with suppress(OSError):  # a read-only cache is still useful
                    os.utime(path)
                return content
        return None

    def write_entry(self, key: str, content: bytes) -> None:
        """Store `content` atomically, readable by this user alone, since it quotes unpublished work."""
        path, compressed = self._get_path(key), gzip.compress(content, compresslevel=3, mtime=0)
        if len(compressed) > self.max_bytes / _SHARD_COUNT:
            return
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(prefix=f"{path.name}.", dir=path.parent, delete_on_close=False) as file:
                file.write(compressed)
                file.close()
                os.replace(file.name, path)
            self._evict_entries(path.parent)

    def _get_path(self, key: str) -> Path:
        digest = blake2b(f"{self.version} {key}".encode(), digest_size=20).digest()
        return self.directory / f"results-{digest[0] % _SHARD_COUNT:02}" / f"{digest.hex()}.json.gz"

    def _evict_entries(self, shard: Path) -> None:
        entries = []
        with os.scandir(shard) as listing:
            for entry in listing:
                with suppress(FileNotFoundError):  # another process evicted it
                    if _ENTRY_NAME.fullmatch(entry.name):
                        entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        total_bytes = 0
        for _, size, path in sorted(entries, reverse=True):
            total_bytes += max(size, _BLOCK_BYTES)
            if total_bytes > self.max_bytes / _SHARD_COUNT:
                Path(path).unlink(missing_ok=True)


def open_default_cache() -> Cache:
    """Return the cache at PROOFCHECK_CACHE_DIR, or else in the user's cache directory."""
    if directory := os.environ.get(DIRECTORY_VARIABLE):
        path = Path(os.path.expanduser(directory))
    else:
        from platformdirs import user_cache_path

        path = user_cache_path("proofcheck", appauthor=False)
    return Cache(path.absolute(), compute_code_version(Path(proofcheck.__file__).parent))


def compute_code_version(package_directory: Path) -> str:
    """Hash the package's source. Unlike a version number, this also changes with each edit in a checkout."""
    digest = blake2b(digest_size=20)
    for directory, subdirectories, names in os.walk(package_directory):
        subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with suppress(OSError):  # such as an editor's lock file, which is a dangling link
                digest.update(name.encode(errors="replace") + b"\0" + Path(directory, name).read_bytes() + b"\0")
    return digest.hexdigest()
