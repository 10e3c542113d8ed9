"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Escapes what a terminal would take for a control code, and what SVG or JSON cannot hold."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
