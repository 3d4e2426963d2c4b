"""What distract raises. An exception in a user's own function is none of these: it comes back as itself."""


class DistractError(Exception):
    """Any error of distract's own. Its message is the one that the command line gives."""


class ManifestError(DistractError, ValueError):
    """An argument or a setting is wrong. The command line exits with 2 for these."""


class ModelError(DistractError):
    """A function returned something that is no prediction, such as NaN or too few results."""


class RunError(DistractError):
    """The work failed, or a run's folder lacks what was asked for. The command line exits with 1 for these."""


class DistractWarning(UserWarning):
    """A reason to doubt a result."""
