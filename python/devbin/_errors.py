"""The runtime's failures. A wrong call raises TypeError, ValueError or OverflowError instead."""


class Error(RuntimeError):
    """A pack, a driver or a device failed, or cannot do what was asked."""


class NotFoundError(Error, LookupError):
    """No module, variant, kernel or global variable fits the request."""


class NoMatchError(Error):
    """No image of the module runs on the device."""
