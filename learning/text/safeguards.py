"""Recognising a way round a safeguard, which is never suggested as a remedy or a rule."""

import re

# Such as `git push --force`, `git commit -n`, `HUSKY=0 git commit` or `sudo make`.
_WAY_ROUND = re.compile(
    r"--force|--no-verify|--admin\b|--insecure|--no-gpg|--no-check|--skip|--allow-|--unsafe|--ignore-|--break-system"
    r"|--dangerously|--hard\b|--no-sandbox|--legacy-peer|--trusted-host|\b(sudo|doas|su|chmod|chown|setenforce)\b"
    r"|--no-(hooks|git-checks|frozen-lockfile|strict)|--privileged|--accept-data-loss|-auto-approve|--validate=false"
    r"|-DskipTests|--strict-ssl"
    r"|(?i:gpgsign|hookspath|sslverify|stricthostkey|safe\.directory|bypass|protection|ruleset)"
    r"|\b\w*(SKIP|HUSKY|LEFTHOOK|NO_VERIFY|ALLOW|INSECURE|UNAUTHORIZED|DISABLE)\w*=|\bunset\b"
    r"|\b(git|rm|curl)\b[^|;&\n]{0,200} (-[a-zA-Z]*[fkD]\w?|\+\S+)(\s|$)|\bcommit\b[^|;&\n]{0,200} -[a-z]*n"
)


def bypasses(text: str) -> set[str]:
    """Returns the parts of `text` that force something, or turn a check off."""
    return {found[0].strip() for found in _WAY_ROUND.finditer(text)}
