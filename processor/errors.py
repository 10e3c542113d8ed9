"""The exceptions that cross between packages."""


class UserError(Exception):
    """Something only the user can put right. Commands print it without a traceback."""


class TooEarlyError(UserError):
    """The records so far give nothing to cluster, though a few more might."""


class UnreadableError(Exception):
    """A message is not in the format that it was read as. The text says why, without its values."""


class UnavailableError(Exception):
    """Something that decoding needs cannot be had for now. No record is to blame."""
