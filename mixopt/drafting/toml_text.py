"""TOML in which a user's header can never be more than a string or a comment."""

import json
import re
from typing import Any


def value(item: Any) -> str:
    if isinstance(item, dict):
        return (
            f"{{ {', '.join(f'{key(name)} = {value(each)}' for name, each in item.items())} }}"
            if item
            else "{}"
        )
    if isinstance(item, list | tuple):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, str):
        return re.sub(
            r"[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(item, ensure_ascii=False)
        )
    return json.dumps(int(item) if isinstance(item, float) and item.is_integer() else item)


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_]+", name) else value(name)


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def line(name: str, item: Any, remark: str = "") -> str:
    return f"{key(name)} = {value(item)}" + (f"  {comment(remark)}" if remark else "")
