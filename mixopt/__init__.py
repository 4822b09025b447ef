"""Concrete, mortar and alkali-activated mix design from your own test results."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `import mixopt` and `mixopt --help` load no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
