"""The `format_version` key of the files that mmpu stores."""

from mmpu.errors import InputError

FORMAT_VERSION = 1


def check_format_version(version: object, source: object, expected: int = FORMAT_VERSION) -> None:
    """Check that a stored file has the format version that this release reads.

    Args:
        version: The `format_version` value of the file.
        source: The path or description of the file, for the error message.
        expected: The supported version.

    Raises:
        InputError: If `version` differs from `expected`.
    """
    if version != expected:
        raise InputError(f"{source} has format version {version!r}; this release of mmpu reads version {expected}.")
