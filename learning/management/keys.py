"""Asking the person at the terminal."""

from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

ESCAPE = "\x1b"
CTRL_D = "\x04"


def choose(choices: dict[str, str], cancel_key: str) -> str:
    """Shows what each key does, and returns the first of them pressed. Escape and Ctrl-D give `cancel_key`."""
    bindings = KeyBindings()

    @bindings.add("<any>")
    @bindings.add("escape", eager=True)
    @bindings.add("c-d")
    @bindings.add("enter")
    def pressed(event: KeyPressEvent) -> None:
        key = cancel_key if event.data in (ESCAPE, CTRL_D) else event.data
        if key in choices:
            event.app.exit(result=key)

    @bindings.add("<bracketed-paste>")
    def pasted(event: KeyPressEvent) -> None:
        """Ignores pasted text, whose letters are not answers."""

    menu = [part for key, meaning in choices.items() for part in (("bold ansicyan", key), ("", f" {meaning}  "))]
    return PromptSession[str](key_bindings=bindings, erase_when_done=True).prompt([*menu])


def edit_line(label: str, text: str = "") -> str:
    """Returns `text` as the person has edited it, or an empty string if they cancel with Ctrl-C."""
    try:
        return PromptSession[str](erase_when_done=True).prompt([("bold", f"{label}: ")], default=text).strip()
    except (KeyboardInterrupt, EOFError):
        return ""
