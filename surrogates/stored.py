"""How a class declares its place in the stored format."""

from typing import ClassVar


class Stored:
    """Base of classes that can be saved, as in `class Plane(Predictor, tag="plane", state="weights intercept")`.

    The tag and the keys in `state` are the file format. Each key names an attribute and its constructor argument;
    once that is renamed, write `key=attribute`. Tags are not inherited: a class without its own cannot be saved.
    """

    classes: ClassVar[dict[str, type]] = {}  # by tag
    layouts: ClassVar[dict[type, tuple[str, dict[str, str]]]] = {}  # the tag, and the attribute of each key

    def __init_subclass__(cls, tag: str | None = None, state: str = "") -> None:
        if tag is not None:
            if Stored.classes.setdefault(tag, cls) is not cls:
                raise ValueError(f"the tag {tag!r} already belongs to {Stored.classes[tag].__name__}")
            Stored.layouts[cls] = tag, {key.split("=")[0]: key.split("=")[-1] for key in state.split()}
