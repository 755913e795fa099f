"""Finding credentials that are known by their shape."""

from collections.abc import Iterator

from sessions_app.transcripts.redaction.patterns import LinearPattern, Span, lazy_pattern
from sessions_app.transcripts.redaction.randomness import randomness

# These hold no character that JSON must escape.
_SHAPES = {
    "1Password": r"ops_eyJ[\w+/=-]{40,}",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "Airtable": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}",
    "Alibaba": r"LTAI[A-Za-z0-9]{16,20}\b",
    "Anthropic, OpenAI and others": r"sk-(?:ant|proj|svcacct|admin|or|lf|None)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}",
    "Atlassian": r"AT[AC]TT3[\w=-]{40,}|ATBB[A-Za-z0-9]{32}\b",
    "AWS": r"(?:AKIA|ASIA)[A-Z0-9]{16}|ABSKQmVkcm9ja[\w+/=]{40,}",
    "Brevo": r"x(?:key|smtp)sib-[\w-]{40,}",
    "Buildkite, CircleCI": r"bk[a-z]{2}_[A-Za-z0-9]{40,}|CCIP(?:AT|RJ)_\w{40,}",
    "Databricks": r"dapi[0-9a-f]{32}(?:-\d)?",
    "DigitalOcean": r"do[opr]_v1_[A-Za-z0-9]{30,}",
    "Discord": r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
    "Django": r"django-insecure-[\w!@#$%^&*()=+-]{40,50}",
    "Docker": r"dckr_[op]at_[\w-]{20,}|SWMTKN-1-[\w-]{40,}",
    "Doppler": r"dp\.(?:pt|st|sa|ct|scim|audit)\.[\w.-]{40,}",
    "Dropbox": r"sl\.(?:u\.)?[\w-]{100,}",
    "Figma": r"figd_[\w-]{30,}",
    "Fly.io": r"fo1_[\w-]{40,}|fm[12][ar]?_[\w+/=]{60,}",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "GitLab": r"gl(?:pat|dt|rtr?|ptt|cbt|oas|agent|ft|imt|soat|ffct|wt)-[\w.-]{19,}[\w-]|GR1348941[\w-]{20,}",
    "Google": r"AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{20,}|1//0[\w-]{40,}",
    "Grafana": r"glsa_\w{30,}|glc_[\w+/=]{32,}",
    "HashiCorp": r"hv[sbr]\.[\w-]{24,}|atlasv1\.[\w=-]{50,}",
    "Heroku": r"HRKU-[\w-]{30,}",
    "HubSpot": r"pat-(?:na|eu)\d-[0-9a-f-]{36}",
    "JFrog": r"AKCp[A-Za-z0-9]{60,}|cmVmdGtu[A-Za-z0-9]{50,}",
    "JSON Web Token": r"eyJ[A-Za-z0-9]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    "LangSmith": r"lsv2_(?:pt|sk)_\w{30,}",
    "Mailgun": r"key-[0-9a-f]{32}\b",
    "Mapbox": r"sk\.eyJ[\w-]{20,}\.[\w-]{20,}",
    "New Relic": r"NR(?:AK|II|AA)-[\w-]{25,}",
    "Pinecone": r"pcsk_\w{40,}",
    "PlanetScale": r"pscale_(?:tkn|pw|oauth)_[\w=.-]{30,}",
    "Postman": r"PMAK-[\w-]{40,}",
    "Pulumi": r"pul-[0-9a-f]{40}",
    "PyPI": r"pypi-Ag[\w-]{40,}",
    "Resend": r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b",
    "SendGrid": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "Sentry": r"sntry[su]_[\w+/=]{30,}",
    "Slack": r"(?:xox[abcdeprs]|xapp)-[A-Za-z0-9-]{12,}|hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}",
    "Square": r"sq0(?:atp|csp)-[\w-]{22,}",
    "Stripe, Clerk": r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",
    "Supabase": r"sb_secret_[\w-]{20,}",
    "Tailscale": r"tskey-[a-z]+-[\w-]{20,}",
    "Tavily, NVIDIA": r"(?:tvly|nvapi)-[\w-]{30,}",
    "Toldonce": r"zdt_[\w-]{30,}",
    "Twilio": r"SK[0-9a-f]{32}\b",
    "xAI, Perplexity, Cerebras, Firecrawl": r"(?:xai|pplx|csk)-[A-Za-z0-9]{40,}|fc-[0-9a-f]{32}\b",
    "A prefix and an underscore": (
        r"(?:npm|hf|api_org|gsk|r8|lin_api|ntn|secret|sbp|shp(?:at|ss|ca|pa)|sq[apu]|nf[pcou]|vc[pkiar]|ph[xs]|rubygems"
        r"|napi|rpa|sk)_[A-Za-z0-9]{30,}"
    ),
    "A private key's PEM file in base64": r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)[\w+/=]{40,}",
}
# These start as any word or number may, which would slow the hint down. It looks for their middles instead.
_SHAPES_BY_MIDDLE = {
    "Q~": r"[\w~.]{3}\dQ~[\w~.-]{31,}",  # Azure
    ":AA": r"(?:bot)?\d{8,10}:AA[\w-]{33}",  # Telegram
}

# A token starts a word, or follows an escape such as %20 or \n, or what is left of a colour code.
_START = r"(?:^|[\W_]|%[0-9A-F]{2}|\\[nrt]|\\u\w{4}|\[[0-9;]*m)"
_PREFIXED = "|".join(_SHAPES.values())
HINT = rf"{_START}(?:{_PREFIXED})|(?:{'|'.join(_SHAPES_BY_MIDDLE)})[\w~.-]{{8}}"
_TOKEN = LinearPattern(f"{_START}({_PREFIXED}|{'|'.join(_SHAPES_BY_MIDDLE.values())})", groups=True)
_WORDS = lazy_pattern(rb"[A-Za-z]+\d{0,2}(?:[-_.][A-Za-z]{1,15}\d{0,3}){3,}$")  # xoxb-your-bot-token


def find(data: bytes) -> Iterator[Span]:
    for token in _TOKEN.finditer(data):
        if not (_WORDS.match(token[1]) and randomness(token[1]) < 0):
            yield token.span(1)
