"""Errors whose message is meant for the user, without a traceback."""


class FairwatchError(Exception):
    """Something the user can fix; the message names the place and the cause."""


class ConfigError(FairwatchError, ValueError):
    """The config cannot be used."""


class InputError(FairwatchError, ValueError):
    """A log, request or data frame cannot be used as a whole."""


class StateError(FairwatchError):
    """The state folder cannot be used."""
