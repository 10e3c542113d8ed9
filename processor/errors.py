"""The one exception that reaches users."""


class UserError(Exception):
    """Something only the user can put right. Commands print it without a traceback."""
