"""`python -m grafana.generate` writes the dashboards' JSON."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana import fleet, health, model

FOLDER = Path(__file__).with_name("dashboards")


def dashboard_texts() -> dict[str, str]:
    texts = {}
    for module in (fleet, model, health):
        board = module.build().build()
        for number, panel in enumerate(board.panels, 1):
            panel.id_val = number
        for control in (*board.links, *board.annotations.list_val):
            control.placement = None  # The SDK's default hides them in a menu.
        texts[f"{board.uid}.json"] = JSONEncoder(sort_keys=True, indent=1).encode(board) + "\n"
    return texts


if __name__ == "__main__":
    for name, text in dashboard_texts().items():
        (FOLDER / name).write_text(text)
