"""The errors that Homonym explains to its user."""


class HomonymError(Exception):
    """The base of every error that Homonym raises on purpose."""


class BadInput(HomonymError, ValueError):
    """A file, case or option is wrong. Exit status 2."""


class CannotCheck(HomonymError):
    """A toolchain is missing or broken, so there is no verdict either way. Exit status 3."""


class Fatal(CannotCheck):
    """Nothing more can be checked until someone steps in: a full disk, a lost scheduler."""


class HarnessError(HomonymError):
    """A fault of Homonym's own: neither a pass nor a finding."""
