"""Splits a Bash line into simple commands. `shlex` knows nothing of substitutions or here-documents, and imports re."""

from __future__ import annotations

_WORD_ENDS = " \t\r\n;&|()<>"
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "&>", ">|", "<>", "<", ">")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "coproc"}


class _Unclosed(Exception):
    """The line ends inside a quotation or a substitution."""


class Command:
    """One simple command. It has no words if it is only a redirection, as in `done > log`."""

    def __init__(self, words: list[str], outputs: list[str], after: str, subshell: tuple[int, ...]) -> None:
        self.words = words
        self.outputs = outputs  # the files that it redirects to
        self.after = after  # what joins it to the command before: `&&`, `||`, `|` or `;`
        self.subshell = subshell  # where each subshell around it starts, outermost first


def simple_commands(line: str) -> list[list[str]]:
    """Each command's words, unquoted. Of a broken line, the commands that were complete before the fault."""
    return [command.words for command in parse(line) if command.words]


def parse(line: str) -> list[Command]:
    """The commands of a line, in the order they run. Never raises."""
    reader = _Reader(line)
    try:
        reader.script()
    except (_Unclosed, RecursionError):
        return reader.found
    return reader.found


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.found: list[Command] = []
        self.after = ";"
        self.subshell: tuple[int, ...] = ()
        self.documents: list[str] = []  # the end markers of here-documents that start after this line

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, *tokens: str) -> str:
        if not self.text.startswith(tokens, self.at):
            return ""
        token = next(token for token in tokens if self.text.startswith(token, self.at))
        self.at += len(token)
        return token

    def until(self, end: str) -> str:
        start, stop = self.at, self.text.find(end, self.at)
        if stop < 0:
            raise _Unclosed
        self.at = stop + len(end)
        return self.text[start:stop]

    def script(self, *ends: str) -> str:
        """Read commands up to one of `ends`, and return it."""
        while self.skip_blanks(lines=True):
            if end := self.take(*ends):
                return end
            if self.take("(("):
                self.balanced("(", ")", 2)
            elif self.take("("):
                self.subscript()
            elif operator := self.take("&&", "||", "|"):
                self.after = operator
            elif self.text.startswith("&>", self.at) or not self.take(";", "&", ")"):
                self.command()
        if ends:
            raise _Unclosed
        return ""

    def subscript(self) -> None:
        """Read a subshell, up to its closing bracket."""
        outer, self.subshell = self.subshell, (*self.subshell, self.at)
        self.script(")")
        self.subshell = outer

    def command(self) -> None:
        words: list[str] = []
        outputs: list[str] = []
        after = self.after
        while self.skip_blanks():
            start = self.at
            if not self.text.startswith(("<(", ">("), start) and (arrow := self.take(*_REDIRECTIONS)):
                self.skip_blanks()
                target = self.word()
                self.documents += [target] if arrow in ("<<", "<<-") else []
                if ">" in arrow and not (arrow == ">&" and (target.isdigit() or target == "-")):
                    outputs.append(target)
            elif self.peek() in "\n;&|)":
                break
            elif self.take("("):  # defines a function, or follows `time`
                self.script(")")
                return
            else:
                word, written = self.word(), self.text[start : self.at]
                if written.isdigit() and self.peek() in ("<", ">"):
                    continue
                if is_assignment(written) and self.take("("):
                    self.words_until(")")
                if words:
                    words.append(word)
                elif self.compound(written):
                    return
                elif not is_assignment(written):
                    words.append(word)
        if words or outputs:
            self.found.append(Command(words, outputs, after, self.subshell))
            self.after = ";"

    def compound(self, keyword: str) -> bool:
        """If a command starts with a keyword, pass over what follows it and is no command."""
        if keyword == "[[":
            self.words_until("]]")
        elif keyword in ("for", "select"):
            self.skip_blanks()
            if not self.text.startswith("((", self.at):
                self.words_until(";", "\n")
        elif keyword == "then":
            self.after = "&&"
        elif keyword == "function":
            self.skip_blanks()
            self.word()
        elif keyword == "case":
            self.words_until("in ", "in\n")
            while self.words_until(")", "esac") == ")" and self.script(";;&", ";;", ";&", "esac") != "esac":
                pass
        else:
            return keyword in _KEYWORDS
        return True

    def words_until(self, *ends: str) -> str:
        while self.skip_blanks():
            if end := self.take(*ends):
                return end
            if not self.take(*_WORD_ENDS):
                self.word()
        raise _Unclosed

    def skip_blanks(self, lines: bool = False) -> bool:
        """Pass over spaces and comments, and say whether anything is left."""
        while char := self.peek():
            if char == " ":
                self.at += 1
            elif char == "#":
                self.rest_of_line()
            elif char == "\n" and lines:
                self.at += 1
                self.skip_documents()
            elif not self.take("\t", "\r", "\\\n"):
                return True
        return False

    def rest_of_line(self) -> str:
        start, stop = self.at, self.text.find("\n", self.at)
        self.at = len(self.text) if stop < 0 else stop
        return self.text[start : self.at]

    def skip_documents(self) -> None:
        for marker in self.documents:
            while self.peek():
                line = self.rest_of_line().lstrip("\t").rstrip("\r")
                if line.startswith(marker + ")"):  # Bash lets the substitution around it close on the same line
                    self.at = self.text.rfind(marker + ")", 0, self.at) + len(marker)
                    break
                self.take("\n")
                if line == marker:
                    break
        self.documents = []

    def word(self) -> str:
        start, parts = self.at, list[str]()
        if self.take("<(", ">("):
            self.subscript()
            return self.text[start : self.at]
        while (char := self.peek()) and char not in _WORD_ENDS:
            self.at += 1
            if char.isalnum():
                parts.append(char)
            elif char == "'":
                parts.append(self.until("'"))
            elif char == '"':
                parts.append(self.double_quoted())
            elif char == "\\":
                parts.append(self.escaped())
            elif char == "$" and self.take("'"):
                parts.append(self.up_to_unescaped("'").replace("\\n", "\n"))
            elif char in "@!+*?" and self.take("("):  # an extended glob
                self.balanced("(", ")")
                return self.text[start : self.at]
            else:
                parts.append(self.expansion(char) if char in "$`" else char)
        return "".join(parts)

    def escaped(self) -> str:
        char = self.peek()
        self.at += len(char)
        return "" if char == "\n" else char

    def up_to_unescaped(self, end: str) -> str:
        start = self.at
        while not self.take(end):
            if not self.peek():
                raise _Unclosed
            self.at += 2 if self.peek() == "\\" else 1
        return self.text[start : self.at - 1].replace("\\" + end, end)

    def double_quoted(self) -> str:
        parts: list[str] = []
        while char := self.peek():
            self.at += 1
            if char == '"':
                return "".join(parts)
            if char == "\\" and self.peek() in '$`"\\\n':
                parts.append(self.escaped())
            else:
                parts.append(self.expansion(char) if char in "$`" else char)
        raise _Unclosed

    def expansion(self, char: str) -> str:
        """Read what follows a `$` or a backtick, noting the commands in it. Returns it as written."""
        start = self.at - 1
        if char == "`":
            for command in parse(self.up_to_unescaped("`")):
                self.found.append(Command(command.words, command.outputs, self.after, (*self.subshell, start)))
        elif self.take("(("):
            self.balanced("(", ")", 2)
        elif self.take("("):
            waiting, self.documents = self.documents, []
            self.subscript()
            self.documents = waiting
        elif self.take("{"):
            self.balanced("{", "}")
        return self.text[start : self.at]

    def balanced(self, opening: str, closing: str, depth: int = 1) -> None:
        while depth:
            if not (char := self.peek()):
                raise _Unclosed
            self.at += 2 if char == "\\" else 1
            depth += (char == opening) - (char == closing)
            if char in "$`":
                self.expansion(char)
            elif char == '"':
                self.double_quoted()
