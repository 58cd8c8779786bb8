"""A token for each role, and the ways to hand them over."""

TOKENS = {role: f"{role}-token-0123456789" for role in ("write", "read", "admin")}


def export_tokens(monkeypatch, tokens=TOKENS):
    for role, token in tokens.items():
        monkeypatch.setenv(f"FAIRWATCH_{role.upper()}_TOKEN", token)


def write_tokens(folder):
    """Writes a file named for each role, and returns the `access` section that names them."""
    for role, token in TOKENS.items():
        (folder / role).write_text(f"{token}\n")
    return {f"{role}_token_file": str(folder / role) for role in TOKENS}


def bearer(role):
    return {"Authorization": f"Bearer {TOKENS[role]}"}
